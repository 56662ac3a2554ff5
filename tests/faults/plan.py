"""Arms shim.c, which makes the daemon's writes or allocations fail."""

import errno
import mmap
import os
import random
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from harness.daemon import BUILD

NEVER = 2**31 - 1


@dataclass(frozen=True)
class Fault:
    error: int
    lasting: bool  # every call from the n-th on fails, not just that one

    def __str__(self) -> str:
        return errno.errorcode[self.error] + (" lasting" if self.lasting else " once")

    def is_named_in(self, message: str) -> bool:
        words = {
            errno.ENOMEM: ["out of memory", "Cannot allocate memory"],
            errno.ENOSPC: ["is full", "No space left"],
            errno.EIO: ["Input/output error"],
        }
        return any(word in message for word in words[self.error])


WRITE_FAULTS = [Fault(errno.ENOSPC, True), Fault(errno.EIO, False)]
MEMORY_FAULTS = [Fault(errno.ENOMEM, False), Fault(errno.ENOMEM, True)]


class Plan:
    layout = struct.Struct("4i")

    def __init__(self, folder: Path) -> None:
        path = folder / "plan"
        path.write_bytes(bytes(self.layout.size))
        with path.open("r+b") as file:
            self.shared = mmap.mmap(file.fileno(), 0)
        shim = BUILD / "tests" / "faults" / "libfault_shim.so"
        self.env = {"HONE_FAULT_PLAN": str(path), "LD_PRELOAD": str(shim)}

    @contextmanager
    def failing(self, fault: Fault, n: int) -> Iterator[None]:
        self.shared[4:] = self.layout.pack(0, n, NEVER if fault.lasting else n, 0)[4:]
        self.shared[:4] = struct.pack("i", fault.error)
        try:
            yield
        finally:
            self.shared[:4] = bytes(4)

    @property
    def calls(self) -> int:
        """Of the fault's kind, while it was last armed."""
        return int(self.layout.unpack(self.shared)[3])


def choose(calls: int, count: int, fault: Fault) -> list[int]:
    """A seeded sample of 1 to `calls`. HONE_FAULT_COUNT is a size in place of `count`, or "all"."""
    asked = os.environ.get("HONE_FAULT_COUNT", str(count))
    count = calls if asked == "all" else min(int(asked), calls)
    return sorted(random.Random(str(fault)).sample(range(1, calls + 1), count))
