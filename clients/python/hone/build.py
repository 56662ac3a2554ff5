"""Builds a source into a library and loads it. Builds are kept for other processes."""

import contextlib
import ctypes
import functools
import hashlib
import os
import re
import shlex
import shutil
import subprocess
import tempfile
from pathlib import Path

from hone.errors import CompileError

KEPT_BUILDS = 256


def cache_folder() -> Path:
    folder = Path(os.environ.get("XDG_CACHE_HOME", ""))
    return (folder if folder.is_absolute() else Path(os.path.expanduser("~/.cache"))) / "hone"


def from_heading(source: str, pattern: str) -> str:
    found = re.search(pattern, source, re.MULTILINE)
    if not found:
        raise CompileError("the source's first comment has another form: upgrade this package")
    return found[1]


def _commands(source: str) -> list[list[str]]:
    """The steps in the file's first comment, which have the kernel's own flags and libraries."""
    commands: list[list[str]] = [[]]
    for word in shlex.split(from_heading(source, r"^ \*   ((?:cc|c\+\+|clang|gfortran).*)$")):
        if word == "&&":
            commands.append([])
        elif word == "cc" and not commands[-1]:
            commands[-1] += shlex.split(os.environ.get("CC") or "cc")
        else:
            commands[-1].append(word)
    return commands


@functools.cache
def _cpu() -> str:
    """What -march=native depends on, as hosts may share a home folder."""
    first = Path("/proc/cpuinfo").read_text().split("\n\n")[0]
    return "".join(re.findall(r"^(?:model|flags|Features|CPU part).*", first, re.MULTILINE))


def _open(path: Path, kind: type[ctypes.CDLL]) -> ctypes.CDLL:
    """A library that the winner links may flush subnormals as it loads, and so may one that $CC
    builds with -ffast-math. The thread's floating-point environment is therefore put back."""
    libm, environment = ctypes.CDLL("libm.so.6"), (ctypes.c_long * 32)()
    libm.fegetenv(environment)
    try:
        return kind(str(path))
    finally:
        libm.fesetenv(environment)


def _keep(built: Path, kept: Path) -> None:
    """The digest of the content ends the file, so that a damaged one is never loaded."""
    kept.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    content = built.read_bytes()
    with tempfile.NamedTemporaryFile(dir=kept.parent, delete=False) as draft:
        draft.write(content + hashlib.sha256(content).digest())
    Path(draft.name).replace(kept)
    for old in sorted(kept.parent.iterdir(), key=os.path.getmtime)[:-KEPT_BUILDS]:
        old.unlink()


def _is_whole(kept: Path) -> bool:
    content = kept.read_bytes()
    return hashlib.sha256(content[:-32]).digest() == content[-32:]


@functools.cache
def load(source: str, kind: type[ctypes.CDLL] = ctypes.CDLL) -> ctypes.CDLL:
    """The source's first comment says how to build it, as an exported file's does."""
    commands = _commands(source)
    compiler = shutil.which(commands[0][0])
    key = repr([source, commands, _cpu(), compiler and os.stat(compiler).st_mtime])
    kept = cache_folder() / "python" / f"{hashlib.sha256(key.encode()).hexdigest()[:32]}.so"
    with contextlib.suppress(OSError):
        if _is_whole(kept):
            kept.touch()
            return _open(kept, kind)
    output, *rest = commands[-1][commands[-1].index("-o") + 1 :]
    with tempfile.TemporaryDirectory(prefix="hone-") as folder:
        name = next(word for word in rest if not word.startswith("-"))
        Path(folder, name).write_text(source, encoding="utf-8")
        try:
            for command in commands:
                subprocess.run(
                    command, cwd=folder, check=True, capture_output=True, errors="replace"
                )
            with contextlib.suppress(OSError):
                _keep(Path(folder, output), kept)
                return _open(kept, kind)
            return _open(Path(folder, output), kind)
        except subprocess.CalledProcessError as cause:
            raise CompileError(f"{shlex.join(cause.cmd)} failed:\n{cause.stderr}") from None
        except OSError as cause:
            if os.statvfs(folder).f_flag & os.ST_NOEXEC:
                raise CompileError(
                    f"cannot load the winner, as {Path(folder).parent} is mounted noexec: "
                    "set TMPDIR to a folder that is not"
                ) from None
            raise CompileError(
                f"cannot build and load the winner with $CC or {commands[0][0]}: {cause}"
            ) from None
