"""Makes a bundle's ready builds of gemm_cutlass: the default for each problem that is verified, and
the hints too for each that is raced. A daemon with an emulated H100 says which configs those are.

Usage: python3 -m gpu.prebuild BUNDLE EMULATOR NVCC
"""

import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from harness.daemon import Daemon

from gpu.plan import CUTLASS, NOT_READY, Plan, cutlass_takes, for_gpu
from gpu.run_state import label

DEFAULT_AND_HINTS = 13


def prebuild(bundle: Path, emulator: Path, nvcc: Path, plan: Plan) -> int:
    """Returns the number of builds."""
    ready = bundle / "ready"
    for name in ("bin", "builds"):
        (ready / name).mkdir(parents=True)
    shutil.copy(Path(__file__).with_name("ready_nvcc.sh"), ready / "bin" / "nvcc")
    (ready / "version").write_bytes(subprocess.check_output([nvcc, "--version"]))
    env = {
        "LD_LIBRARY_PATH": str(emulator),
        "HONE_EMULATOR_SMS": "132",
        "HONE_EMULATOR_MEMORY_MIB": "81920",
        "CUTLASS_PATH": str(bundle / "cutlass"),
        "CUDA_NVCC_EXECUTABLE": str(ready / "bin" / "nvcc"),
        "NVCC_FOR_READY_BUILDS": str(nvcc),
    }
    problems = [(problem, 1) for problem in plan.verified]
    problems += [(heat.problem, DEFAULT_AND_HINTS) for heat in plan.heats]
    with (
        tempfile.TemporaryDirectory() as folder,
        Daemon(Path(folder), "--confine", "off", env=env) as honed,
    ):
        for problem, count in problems:
            if not cutlass_takes(problem):
                continue
            print(f"Building for {label(problem)}", flush=True)
            job = honed.submit(**problem, kernels=CUTLASS, max_trials=count, budget_s=3600)
            while honed.job(job)["state"] in ("queued", "running"):
                time.sleep(0.2)
            for trial in honed.trials(job):
                if NOT_READY not in trial["message"]:
                    raise RuntimeError(f"{trial['config']}: {trial['message']}")
    return len(list((ready / "builds").iterdir()))


if __name__ == "__main__":
    bundle, emulator, nvcc = map(Path, sys.argv[1:])
    print(f"{prebuild(bundle, emulator, nvcc, for_gpu())} builds of {CUTLASS} are ready")
