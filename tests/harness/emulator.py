"""The CUDA toolkit, and the emulator that stands in for a GPU (tests/cuda_emulator)."""

import os
from collections import Counter
from pathlib import Path
from typing import Any

import pytest

from harness.daemon import BUILD, ROOT, Daemon

TOOLKIT = Path(os.environ.get("CUDA_HOME") or os.environ.get("CUDA_PATH") or "/usr/local/cuda")
EMULATOR = BUILD / "tests" / "cuda_emulator" / "lib"
KERNELS = ROOT / "tests" / "kernels" / "cuda"

needs_toolkit = pytest.mark.skipif(
    not (TOOLKIT / "include" / "cuda.h").exists(), reason=f"no CUDA toolkit in {TOOLKIT}"
)


def emulated(libraries: Path = EMULATOR, **settings: object) -> dict[str, str]:
    """The environment of a daemon whose GPUs are emulated. A Path is read at each use. It finds no
    CUTLASS, whose builds are slow and cannot run here."""
    return {"LD_LIBRARY_PATH": str(libraries), "CUTLASS_PATH": "/nonexistent"} | {
        f"HONE_EMULATOR_{name.upper()}": f"{'@' if isinstance(value, Path) else ''}{value}"
        for name, value in settings.items()
    }


def only(folder: Path, *names: str) -> Path:
    """Makes a folder with just these of the emulator's libraries."""
    folder.mkdir()
    for name in names:
        (folder / name).symlink_to(EMULATOR / name)
    return folder


def run(daemon: Daemon, kernel: str, n: int = 100, **fields: object) -> dict[str, Any]:
    """Tries every config. The result also has the trials, and the driver's calls if the daemon has
    a `trace`."""
    trace = getattr(daemon, "trace", None)
    skip = trace.stat().st_size if trace else 0
    op = kernel.split("_")[0]
    result = daemon.tune(**{"op": op, "n": n, "kernels": kernel, "strategy": "exhaustive"} | fields)
    calls = [line.split() for line in trace.read_text()[skip:].splitlines()] if trace else []
    return {
        **result,
        "trials": daemon.trials(result["job"]),
        "sequence": [name for _, name, _ in calls],
        "calls": Counter(name for _, name, _ in calls),
        "sized_calls": Counter((name, int(size)) for _, name, size in calls),
    }
