"""hone doctor on emulated GPUs, some of which are at fault."""

import json
import os
import subprocess

from harness.daemon import BUILD
from harness.emulator import emulated, needs_toolkit, only

pytestmark = needs_toolkit


def examine(folder, env, status):
    """The checks, by device and then by name."""
    command = [BUILD / "bin" / "hone", "doctor", "--json", "--state", folder]
    result = subprocess.run(command, env=os.environ | env, text=True, capture_output=True)
    assert result.returncode == status, result.stdout[:5000] + result.stderr
    checks = {}
    for check in json.loads(result.stdout)["checks"]:
        checks.setdefault(check["device"], {})[check["check"]] = check
    return checks


def test_a_sound_gpu_passes_every_check_beside_one_that_does_not_start(tmp_path):
    checks = examine(tmp_path, emulated(devices=2, busy_device=0, tick_ns=1024), 1)
    assert checks["cuda:0"]["start"]["status"] == "failed"
    assert "cannot make a CUDA context" in checks["cuda:0"]["start"]["message"]
    sound = checks["cuda:1"]
    assert {check["status"] for check in sound.values()} == {"ok"}
    assert sound.keys() >= {"right kernel", "wrong kernel", "stray read", "recovery", "NVML"}
    assert sound.keys() >= {"graph capture", "hot", "cold", "transfers", "gemm_cublas"}
    assert sound["NVRTC"]["message"].endswith("libnvrtc.so.13")
    assert "the tick is 1.024 µs" in sound["timer"]["message"]


def test_what_only_lessens_trust_is_a_warning_with_a_fix(tmp_path):
    names = "libcuda.so.1", "libnvrtc.so.13", "libcublas.so.13", "libcublasLt.so.13"
    libraries = only(tmp_path / "lib", *names)
    (libraries / "libnvidia-ml.so.1").write_text("hides any that is installed")
    gpu = examine(tmp_path, emulated(libraries, devices=1, no_capture=1, no_mapping=1), 0)["cuda:0"]
    warnings = {name for name, check in gpu.items() if check["status"] == "warning"}
    assert warnings == {"NVML", "graph capture"}
    assert all(gpu[name]["fix"] for name in warnings)
