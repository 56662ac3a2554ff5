"""tests/gpu/pack.sh and run.sh, against the emulator."""

import os
import re
import subprocess
from pathlib import Path

import pytest
from gpu.race import judge
from gpu.sanitize import FINDING
from harness.daemon import ROOT
from harness.emulator import emulated, needs_toolkit

pytestmark = needs_toolkit

# It stands for compute-sanitizer in how it is called, and reports the canary's faults if it is not
# $BLIND. It checks nothing: that is left to the emulator.
SANITIZER = """#!/usr/bin/env bash
while [[ $1 == --* ]]; do
    [[ $1 == --log-file ]] && log=$2
    shift 2
done
"$@"
echo "========= COMPUTE-SANITIZER" >"$log"
if [[ -z $BLIND ]] && grep -q canary "$(dirname "$log")/honed.log"; then
    echo "========= Invalid __global__ write of size 4 bytes" >>"$log"
fi
"""


@pytest.fixture(scope="module")
def bundle(tmp_path_factory):
    folder = tmp_path_factory.mktemp("gpu machine")
    pack = [ROOT / "tests" / "gpu" / "pack.sh", folder / "bundle.tar.gz"]
    subprocess.run([*pack, "-DCMAKE_BUILD_TYPE=None"], check=True)  # the quickest to build
    subprocess.run(["tar", "xf", "bundle.tar.gz"], cwd=folder, check=True)
    (folder / "compute-sanitizer").write_text(SANITIZER)
    (folder / "compute-sanitizer").chmod(0o755)
    return folder / "hone-gpu"


def run(bundle, *parts, devices=1, **variables):
    env = os.environ | emulated(devices=devices) | variables
    env |= {"HONE_BUILD": "", "PATH": f"{bundle.parent}:/usr/bin:/bin"}
    command = [bundle / "tests" / "gpu" / "run.sh", *parts]
    result = subprocess.run(command, env=env, cwd="/", text=True, capture_output=True)
    return result.returncode, result.stdout + result.stderr


def test_the_bundle_takes_only_the_c_library_and_openmp_from_the_machine(bundle):
    programs = [
        bundle / "bin" / "honed",
        *(bundle / "libexec" / "hone" / name for name in ("hone-cuda", "hone-worker")),
    ]
    listing = subprocess.check_output(["ldd", *programs], text=True)
    paths = [Path(path).resolve() for path in re.findall(r"=> (.*) \(0x", listing)]
    outside = {path.name.split(".")[0] for path in paths if not path.is_relative_to(bundle)}
    assert outside == {"libc", "libm", "libgomp"}
    assert "not found" not in listing


def test_every_part_runs_from_the_bundle_and_says_that_it_is_emulated(bundle):
    status, output = run(bundle)
    assert status == 0, output
    verified, *sanitized = map(int, re.findall(r": (\d+) of \1 kernels are right", output))
    assert sanitized == [verified - 2] * 2  # by two tools, and without the two libraries
    assert re.search(r"not a GPU's times.*\n.*\n +f32 13x11x9 .* gemm_cuda_", output)


def test_a_sanitizer_that_sees_nothing_fails_the_run(bundle):
    status, output = run(bundle, "sanitize", BLIND="1")
    assert (status, output.count("missed a planted fault")) == (1, 2)


def test_no_gpu_fails_the_run(bundle):
    status, output = run(bundle, devices=0)
    assert status == 1
    assert "finds no GPU" in output


def test_findings_are_told_from_the_sanitizers_other_lines():
    assert FINDING.search("========= Error: Race reported between Write access at gemm+0x70")
    assert not FINDING.search("========= RACECHECK SUMMARY: 0 hazards displayed (0 errors)")
    assert not FINDING.search("========= Error: process didn't terminate successfully")


def test_targets_take_the_worst_large_shape_and_the_mean_of_the_small():
    assert judge({"large": [0.96, 1.2], "small": [0.8, 1.6], "bf16": [0.7]})
    assert not judge({"large": [0.94, 1.2]})
    assert not judge({"small": [0.7, 1.6]})
