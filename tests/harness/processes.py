"""The processes that a daemon has started."""

import re
import sys
from pathlib import Path

_WITHOUT_CALL = """
import ctypes, errno, os, sys
seccomp = ctypes.CDLL("libseccomp.so.2")
seccomp.seccomp_init.restype = ctypes.c_void_p
rules = ctypes.c_void_p(seccomp.seccomp_init(0x7FFF0000))
call = seccomp.seccomp_syscall_resolve_name(sys.argv[1].encode())
assert seccomp.seccomp_rule_add_array(rules, 0x50000 | errno.ENOSYS, call, 0, None) == 0
assert seccomp.seccomp_load(rules) == 0
os.execvp(sys.argv[2], sys.argv[2:])
"""


def without_call(name: str) -> list[str]:
    """Put before a command, this runs it as on a kernel that lacks the system call."""
    return [sys.executable, "-c", _WITHOUT_CALL, name]


def _status(pid: int) -> tuple[str, str, int]:
    """The name, the state and the parent. One that is gone is in state X."""
    try:
        head, _, tail = Path(f"/proc/{pid}/stat").read_text().rpartition(")")
    except OSError:
        return "", "X", 0
    state, parent = tail.split()[:2]
    return head.partition("(")[2], state, int(parent)


def is_running(pid: int) -> bool:
    return _status(pid)[1] not in "ZX"


def descendants(pid: int) -> dict[int, str]:
    """Their names, by pid."""
    everyone = {int(path.name): _status(int(path.name)) for path in Path("/proc").glob("[0-9]*")}
    found: dict[int, str] = {}
    parents = {pid}
    while children := {each: row[0] for each, row in everyone.items() if row[2] in parents}:
        found |= children
        parents = set(children)
    return found


def modules_of(worker: int) -> set[str]:
    """The entries of the build cache that it has loaded."""
    return set(re.findall(r"/cache/(\w{32})", Path(f"/proc/{worker}/maps").read_text()))


def is_sanitized(pid: int) -> bool:
    return bool(re.search("lib[at]san", Path(f"/proc/{pid}/maps").read_text()))


def wrap_cc(path: Path, commands: str) -> Path:
    """Writes a compiler that runs these shell commands first. What it builds is in ./unit."""
    path.write_text(f'#!/bin/sh\n{commands}\nexec cc "$@"\n')
    path.chmod(0o755)
    return path
