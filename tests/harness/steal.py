"""How much of the cores' time a hypervisor gave to other machines."""

import os
import time
from pathlib import Path

STEAL_COLUMN = 8


def stolen_ticks() -> int:
    return int(Path("/proc/stat").read_text().split()[STEAL_COLUMN])


class StealWatch:
    """From the moment that it is made."""

    def __init__(self) -> None:
        self.began_s, self.ticks = time.monotonic(), stolen_ticks()

    def share(self) -> float:
        """One tick is not counted, as it may have been almost full at the start."""
        stolen_s = max(0, stolen_ticks() - self.ticks - 1) / os.sysconf("SC_CLK_TCK")
        return stolen_s / (os.cpu_count() or 1) / (time.monotonic() - self.began_s)
