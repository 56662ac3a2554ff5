"""The hone command and libhone as a user has them: installed, and run away from the checkout."""

import fcntl
import os
import pty
import re
import select
import signal
import struct
import subprocess
import termios
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from harness.daemon import BUILD, ROOT, Daemon, wait_until

TWICE = ROOT / "tests" / "kernels" / "twice"

# Flags for a job on `twice` that goes on until it is cancelled.
ENDLESS = ("--kernels", "spin", "--knob", "twin=1..4000+1", "--strategy", "exhaustive")


def install(prefix: Path) -> Path:
    subprocess.run(
        ["cmake", "--install", BUILD, "--prefix", prefix], check=True, capture_output=True
    )
    return prefix


def sanitizer_flags() -> list[str]:
    """What a program needs in order to link with this build's libraries."""
    found = re.search(r"^HONE_SANITIZE:\w+=(.+)$", (BUILD / "CMakeCache.txt").read_text(), re.M)
    return [f"-fsanitize={found[1]}"] if found else []


@contextmanager
def frozen(daemon: Daemon) -> Iterator[None]:
    """Meanwhile the daemon takes connections, and answers none."""
    daemon.process.send_signal(signal.SIGSTOP)
    os.waitpid(daemon.process.pid, os.WUNTRACED)
    try:
        yield
    finally:
        daemon.process.send_signal(signal.SIGCONT)


@dataclass(frozen=True)
class Command:
    """Runs in `folder`, which is also its home, with nothing of our own environment but PATH."""

    prefix: Path
    folder: Path
    variables: dict[str, str]

    def with_env(self, **variables: object) -> "Command":
        return replace(self, variables=self.variables | {k: str(v) for k, v in variables.items()})

    @property
    def env(self) -> dict[str, str]:
        path = f"{self.prefix / 'bin'}:{os.environ['PATH']}"
        return {"PATH": path, "HOME": str(self.folder), "TERM": "xterm"} | self.variables

    def start(self, *words: object, **options: Any) -> "subprocess.Popen[str]":
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        argv = ["hone", *map(str, words)]
        return subprocess.Popen(argv, cwd=self.folder, env=self.env, text=True, **pipes | options)

    def __call__(
        self, *words: object, status: int = 0, stdin: str = ""
    ) -> "subprocess.CompletedProcess[str]":
        """Fails unless it exits with `status`."""
        process = self.start(*words, stdin=subprocess.PIPE)
        try:
            out, err = process.communicate(stdin, timeout=120)
        finally:
            process.kill()
        if process.returncode != status or "Sanitizer" in err:
            raise AssertionError(f"hone {words} exited with {process.returncode}:\n{out}{err}")
        return subprocess.CompletedProcess(words, status, out, err)


class Terminal:
    """A command on a terminal of its own. `text` is what a person would see there."""

    def __init__(self, command: Command, *words: object, columns: int = 120) -> None:
        import pyte

        self.screen = pyte.Screen(columns, 100)
        self.stream = pyte.ByteStream(self.screen)
        self.raw = b""
        self.fd, inner = pty.openpty()
        fcntl.ioctl(inner, termios.TIOCSWINSZ, struct.pack("4H", 100, columns, 0, 0))
        argv = ["env", "--default-signal", "setsid", "--ctty", "hone", *map(str, words)]
        self.process = subprocess.Popen(
            argv, cwd=command.folder, env=command.env, stdin=inner, stdout=inner, stderr=inner
        )
        os.close(inner)

    @property
    def text(self) -> str:
        try:
            while select.select([self.fd], [], [], 0)[0] and (data := os.read(self.fd, 65536)):
                self.raw += data
                self.stream.feed(data)
        except OSError:  # the command has closed its side
            pass
        return "\n".join(line.rstrip() for line in self.screen.display).rstrip()

    def wait_for(self, pattern: str) -> "re.Match[str]":
        found: re.Match[str] = wait_until(lambda: re.search(pattern, self.text, re.M))
        return found

    def press_ctrl_c(self) -> None:
        os.write(self.fd, b"\x03")

    def finish(self) -> int:
        wait_until(lambda: self.text is not None and self.process.poll() is not None)
        return self.process.returncode

    def __enter__(self) -> "Terminal":
        return self

    def __exit__(self, *_: object) -> None:
        self.process.kill()
        self.process.wait()
        os.close(self.fd)
