"""tests/gpu/pack.sh and run.sh, against the emulator."""

import json
import os
import re
import subprocess
from pathlib import Path

import pytest
from gpu.plan import CUTLASS, NOT_READY, Heat, Plan, gemm
from gpu.prebuild import prebuild
from gpu.race import judge
from gpu.sanitize import FINDING
from harness.daemon import ROOT, Daemon
from harness.emulator import EMULATOR, emulated, needs_toolkit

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
    env = os.environ | {"CUTLASS_PATH": ""}
    subprocess.run([*pack, "-DCMAKE_BUILD_TYPE=None"], check=True, env=env)  # the quickest to build
    subprocess.run(["tar", "xf", "bundle.tar.gz"], cwd=folder, check=True)
    (folder / "compute-sanitizer").write_text(SANITIZER)
    (folder / "compute-sanitizer").chmod(0o755)
    return folder / "hone-gpu"


def run(bundle, out, *parts, devices=1, **variables):
    env = os.environ | emulated(devices=devices) | variables
    env |= {"HONE_BUILD": "", "PATH": f"{bundle.parent}:/usr/bin:/bin"}
    command = [bundle / "tests" / "gpu" / "run.sh", "--out", out, *parts]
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


def test_every_part_runs_from_the_bundle_and_says_that_it_is_emulated(bundle, tmp_path):
    status, output = run(bundle, tmp_path)
    assert status == 0, output
    verified, *sanitized = map(int, re.findall(r": (\d+) of \1 kernels are right", output))
    assert sanitized == [verified - 2] * 2  # by two tools, and without the two libraries
    assert (tmp_path / "run.log").read_text() == output
    table = (tmp_path / "table.md").read_text()
    assert "not a GPU's times" in table
    row = r"\| gemm f32 13x11x9 \| (\w+)(?: \| [\d.]+){5} \| gemm_cuda_"
    assert re.findall(row, table) == ["cold", "hot"]
    trials = [json.loads(line) for line in (tmp_path / "trials.jsonl").read_text().splitlines()]
    overrun = next(trial for trial in trials if trial["kernel"] == "canary")
    assert "out of bounds: a read of 4 bytes" in overrun["message"]  # so there is no guard zone


def test_the_run_goes_on_past_a_worker_that_cannot_be_confined_and_a_blind_tool(bundle, tmp_path):
    (tmp_path / "nvidiactl").touch()  # which a confined worker may not open
    faults = {"BLIND": "1", "HONE_EMULATOR_DEVICE_FILE": str(tmp_path / "nvidiactl")}
    status, output = run(bundle, tmp_path, "sanitize", "verify", **faults)
    assert status == 1
    assert "FAILED: cuda:0 confinement: failed: its worker starts only when it is not" in output
    assert len(re.findall(r"FAILED: \w+ missed a planted fault", output)) == 2
    assert re.search(r": (\d+) of \1 kernels are right\n3 failures", output)


def test_ready_builds_are_the_default_and_the_hints_and_serve_from_another_folder(tmp_path):
    """This nvcc builds a file that no worker can load, which shows that it was handed out."""
    packed, unpacked, nvcc = tmp_path / "packed", tmp_path / "unpacked", tmp_path / "nvcc"
    (packed / "cutlass" / "include" / "cutlass").mkdir(parents=True)
    (packed / "cutlass" / "include" / "cutlass" / "version.h").touch()
    nvcc.write_text('#!/bin/sh\necho ", V13.0.0"; [ "$1" = --version ] || cat unit >module\n')
    nvcc.chmod(0o755)
    large = gemm("bf16", 4096, 4096, 4096)
    assert 8 <= prebuild(packed, EMULATOR, nvcc, Plan(False, [], [], [Heat("", large, 1)])) <= 16
    packed.rename(unpacked)
    env = emulated(devices=1, sms=132) | {"CUTLASS_PATH": str(unpacked / "cutlass")}
    env |= {"CUDA_NVCC_EXECUTABLE": str(unpacked / "ready" / "bin" / "nvcc")}
    knobs = {"swap": 0, "schedule": "cooperative", "tile_m": 128, "tile_n": [16, 256], "stages": 0}
    knobs |= {"cluster_m": 2, "cluster_n": 1, "stream_k": 0, "raster": 0, "swizzle": 1}
    with Daemon(tmp_path, env=env) as daemon:
        job = daemon.bench(**gemm("bf16", 16, 16, 16), kernels=CUTLASS, knobs=knobs)
        messages = {each["config"]["tile_n"]: each["message"] for each in daemon.trials(job["id"])}
    assert NOT_READY in messages[16]
    assert "invalid ELF header" in messages[256]


def test_no_gpu_fails_the_run(bundle, tmp_path):
    status, output = run(bundle, tmp_path, devices=0)
    assert status == 1
    assert "finds no GPU" in output


def test_findings_are_told_from_the_sanitizers_other_lines():
    assert FINDING.search("========= Error: Race reported between Write access at gemm+0x70")
    assert not FINDING.search("========= RACECHECK SUMMARY: 0 hazards displayed (0 errors)")
    assert not FINDING.search("========= Error: process didn't terminate successfully")


def test_targets_take_the_worst_large_shape_and_the_mean_of_the_small():
    assert judge({"large": [0.96, 1.2], "small": [0.8, 1.6], "bf16": [1.0]})
    assert not judge({"large": [0.94, 1.2]})
    assert not judge({"small": [0.7, 1.6]})
