"""A file from /best/source, handled as a user would: saved, built with its command, and loaded."""

import ctypes
import os
import re
import subprocess
import urllib.parse
from pathlib import Path
from typing import Any

from harness.daemon import Daemon


class Exported:
    def __init__(self, daemon: Daemon, folder: Path, **query: object) -> None:
        reply = daemon.request("GET", f"/best/source?{urllib.parse.urlencode(query)}")
        if reply.status != 200:
            raise AssertionError(f"no source for {query}: {reply.text}")
        self.content_type, self.text = reply.headers["Content-Type"], reply.text
        self.heading = self.text[: self.text.index("*/")]
        found = re.search(r"^ \*   ((?:cc|nvcc) .* -o (\S+) (\S+).*)$", self.heading, re.MULTILINE)
        if not found:
            raise AssertionError(f"no command in:\n{self.heading}")
        self.command, self.library, self.path = found[1], folder / found[2], folder / found[3]
        self.symbol = self.path.stem
        folder.mkdir(parents=True, exist_ok=True)
        self.path.write_text(self.text)

    def build(self, *flags: str, programs: Path | None = None) -> Path:
        """Fails on any warning. `programs` is searched for the compiler first."""
        path = os.pathsep.join(map(str, filter(None, [programs, os.environ["PATH"]])))
        run(" ".join([self.command, *flags]), self.path.parent, PATH=path)
        return self.library

    def load(self, *flags: str, programs: Path | None = None) -> Any:
        function = ctypes.CDLL(str(self.build(*flags, programs=programs)))[self.symbol]
        function.restype = None
        return function


def run(command: str, folder: Path, **env: str) -> str:
    """The output of a shell's command, which must succeed with nothing on standard error."""
    result = subprocess.run(
        command, shell=True, cwd=folder, env=os.environ | env, capture_output=True, text=True
    )
    if result.returncode or result.stderr:
        raise AssertionError(f"{command} gave {result.returncode}:\n{result.stderr[:4000]}")
    return result.stdout


def symbols_of(library: Path) -> list[str]:
    """Those that it defines for others."""
    return sorted(run(f"nm -D --defined-only -j {library.name}", library.parent).split())
