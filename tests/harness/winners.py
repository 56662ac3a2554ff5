"""Invented winners, as the lines of an export, and the two routes that move them."""

import json
import random
from collections.abc import Iterable
from typing import Any

from harness.daemon import Daemon, Reply


def entry(kernel: str, time_us: float = 100, **fields: object) -> dict[str, Any]:
    """A winner or a runner-up. It is stale unless `measured_with` is given."""
    return {
        "kernel": kernel,
        "library": False,
        "config": {},
        "time_us": time_us,
        "ci_us": [time_us - time_us / 100, time_us + time_us / 100],
        "samples": 30,
        "noisy": False,
        "speedup_vs_default": None,
        "measured_at": "2025-01-31T09:30:00.000Z",
        "measured_on": "elsewhere",
        "measured_with": {"source": "0", "compiler": "cc 1", "libraries": None, "driver": None},
        "ties": [],
    } | fields


def line(daemon: Daemon, op: str, shape: dict[str, int], *entries: Any, **key: object) -> Any:
    """For the daemon's CPU, unless `key` says otherwise. The first entry is the winner."""
    if "device" not in key:
        key = cpu_key(daemon) | key
    usual = {"format": 1, "op": op, "dtype": "f32", "shape": shape, "options": {}, "cache": "hot"}
    rest = {"max_threads": 0, "transfers": False, "runners_up": list(entries[1:])}
    return usual | rest | key | entries[0]


def cpu_key(daemon: Daemon) -> dict[str, object]:
    return {
        "device": daemon.get("/provenance")["devices"][0]["identity"],
        "max_threads": daemon.get("/devices")["devices"][0]["cores"],
    }


def draw_shapes(count: int) -> list[dict[str, int]]:
    """Of gemm, from 16 to 4096: all different, and even in the logarithm."""
    draw = random.Random(1)
    shapes: dict[tuple[int, ...], None] = {}
    while len(shapes) < count:
        shapes[tuple(round(16 * 256 ** draw.random()) for _ in "mnk")] = None
    return [dict(zip("mnk", shape, strict=True)) for shape in shapes]


def real_gemm_line(daemon: Daemon) -> Any:
    """Tunes a kernel that takes any shape, on a daemon that has no winners."""
    daemon.tune(op="gemm", n=200, device="cpu", kernels=["gemm_packed"], max_trials=6, budget_s=60)
    (real,) = exported(daemon)
    return real


def as_file(lines: Iterable[Any]) -> bytes:
    return "".join(json.dumps(each) + "\n" for each in lines).encode()


def send(daemon: Daemon, file: bytes) -> Reply:
    return daemon.request("POST", "/import", file, Authorization=f"Bearer {daemon.token}")


def export(daemon: Daemon) -> bytes:
    return str(daemon.get("/export")).encode()


def exported(daemon: Daemon) -> list[Any]:
    return [json.loads(each) for each in export(daemon).splitlines()]
