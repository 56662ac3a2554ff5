"""Sockets of other users, and a network in which the default port is free. These need root."""

import contextlib
import ctypes
import fcntl
import os
import socket
import struct
from collections.abc import Iterator

import pytest

CLONE_NEWNET = 0x40000000
SIOCSIFFLAGS, IFF_UP = 0x8914, 1
STRANGER = 54321

needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as another user")

# Runs a command in a sandbox that has no netlink sockets.
WITHOUT_NETLINK = """
import ctypes, errno, os, socket, struct, sys
seccomp = ctypes.CDLL("libseccomp.so.2")
seccomp.seccomp_init.restype = ctypes.c_void_p
rules = ctypes.c_void_p(seccomp.seccomp_init(0x7FFF0000))
call = seccomp.seccomp_syscall_resolve_name(b"socket")
is_netlink = struct.pack("IIQQ", 0, 4, socket.AF_NETLINK, 0)
assert seccomp.seccomp_rule_add_array(rules, 0x50000 | errno.EAFNOSUPPORT, call, 1, is_netlink) == 0
assert seccomp.seccomp_load(rules) == 0
os.execvp(sys.argv[1], sys.argv[1:])
"""


def socket_of(user: int, family: socket.AddressFamily = socket.AF_INET) -> socket.socket:
    """Linux reports it as that user's."""
    made = socket.socket(family)
    os.fchown(made.fileno(), user, -1)
    return made


@contextlib.contextmanager
def own_network() -> Iterator[None]:
    """Meanwhile this thread, and what it starts, have a loopback of their own and nothing else."""
    libc = ctypes.CDLL(None)
    with open("/proc/thread-self/ns/net", "rb") as former:
        if libc.unshare(CLONE_NEWNET) != 0:
            pytest.skip("this user cannot make a network namespace")
        try:
            with socket.socket() as control:
                fcntl.ioctl(control, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
            yield
        finally:
            if libc.setns(former.fileno(), CLONE_NEWNET) != 0:
                pytest.exit("cannot return to the machine's network")
