"""The CUDA toolkit, and the emulator that stands in for a GPU (tests/cuda_emulator)."""

import os
from pathlib import Path

import pytest

from harness.daemon import BUILD, ROOT

TOOLKIT = Path(os.environ.get("CUDA_HOME") or os.environ.get("CUDA_PATH") or "/usr/local/cuda")
EMULATOR = BUILD / "tests" / "cuda_emulator" / "lib"
KERNELS = ROOT / "tests" / "kernels" / "cuda"

needs_toolkit = pytest.mark.skipif(
    not (TOOLKIT / "include" / "cuda.h").exists(), reason=f"no CUDA toolkit in {TOOLKIT}"
)


def emulated(libraries: Path = EMULATOR, **settings: object) -> dict[str, str]:
    """The environment of a daemon whose GPUs are emulated. A Path is read at each use."""
    return {"LD_LIBRARY_PATH": str(libraries)} | {
        f"HONE_EMULATOR_{name.upper()}": f"{'@' if isinstance(value, Path) else ''}{value}"
        for name, value in settings.items()
    }


def only(folder: Path, *names: str) -> Path:
    """Makes a folder with just these of the emulator's libraries."""
    folder.mkdir()
    for name in names:
        (folder / name).symlink_to(EMULATOR / name)
    return folder
