"""A daemon of this program's own, for when the user has none. Its winners and builds last."""

import contextlib
import ctypes
import fcntl
import os
import re
import shutil
import signal
import socket
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterator
from pathlib import Path

from hone import listener
from hone.build import cache_folder
from hone.client import Client
from hone.errors import Unreachable
from hone.transport import DEFAULT_PORT

PR_SET_PDEATHSIG = 1


def _has_daemon() -> bool:
    if os.environ.get("HONE_URL"):
        return True
    user = listener.user_at("127.0.0.1", DEFAULT_PORT)
    return user == os.geteuid() or (user is not None and bool(os.environ.get("HONE_TOKEN")))


def _find_honed() -> str:
    """On PATH, or in the build folder of the checkout that this package lies in."""
    built = Path(__file__).resolve().parent / "../../../build/bin"
    if program := shutil.which("honed") or shutil.which("honed", path=built):
        return program
    raise Unreachable("no daemon is running, and honed is not on PATH: install it, or set HONE_URL")


@contextlib.contextmanager
def _turn() -> Iterator[None]:
    """The hone command takes the same lock, as two daemons cannot share a state folder."""
    with contextlib.ExitStack() as stack:
        with contextlib.suppress(OSError):
            cache_folder().mkdir(parents=True, exist_ok=True)
            path = cache_folder() / f"private-daemon-{socket.gethostname()}.lock"
            fcntl.flock(stack.enter_context(path.open("a")), fcntl.LOCK_EX)
        yield


@contextlib.contextmanager
def _running_daemon() -> Iterator[str]:
    """Gives its address. It also ends if this thread does."""
    prctl = ctypes.CDLL(None).prctl
    # A service manager's sockets and watchdog are meant for the program itself.
    foreign = ("LISTEN_", "NOTIFY_SOCKET", "WATCHDOG_")
    with _turn(), tempfile.TemporaryFile() as log:
        daemon = subprocess.Popen(
            [_find_honed(), "--listen", "127.0.0.1:0", "--trust-uploads", "on"],
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            env={key: value for key, value in os.environ.items() if not key.startswith(foreign)},
            start_new_session=True,
            preexec_fn=lambda: prctl(PR_SET_PDEATHSIG, signal.SIGTERM),
        )
        try:
            while True:
                has_ended = daemon.poll() is not None
                text = os.pread(log.fileno(), 1 << 16, 0).decode(errors="replace")
                if found := re.search(r"^listening on (\S+)\n", text, re.MULTILINE):
                    break
                if has_ended:
                    raise Unreachable(f"honed did not start. Its log says:\n{text.strip()}")
                time.sleep(0.01)
            yield found[1]
        finally:
            daemon.terminate()
            daemon.wait()


class _SharedDaemon:
    """Blocks that nest or overlap share one daemon, as a second would wait for the first to end.
    The block that started it waits for the others, and then stops it."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._users, self._url = 0, ""

    @contextlib.contextmanager
    def use(self) -> Iterator[str]:
        running = contextlib.ExitStack()
        with self._changed:
            is_first = not self._url
            self._url = self._url or running.enter_context(_running_daemon())
            self._users += 1
        try:
            yield self._url
        finally:
            with self._changed, running:
                self._users -= 1
                self._changed.notify_all()
                if is_first:
                    running.callback(setattr, self, "_url", "")
                    self._changed.wait_for(lambda: self._users == 0)


_shared_daemon = _SharedDaemon()


@contextlib.contextmanager
def connect() -> Iterator[Client]:
    """A client of the user's daemon, or else of one that runs until the block is left."""
    if _has_daemon():
        yield Client()
    else:
        with _shared_daemon.use() as url:
            yield Client(url)
