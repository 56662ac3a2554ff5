"""What is run on a GPU, and the far smaller stand-in for it that the emulator can manage."""

import time
from dataclasses import dataclass, field

TOTAL_S = 450


@dataclass(frozen=True)
class Heat:
    """One row of the table."""

    group: str  # that a target is set for
    dtype: str
    shape: tuple[int, int, int]  # m, n, k
    budget_s: float


@dataclass(frozen=True)
class Plan:
    emulated: bool
    verified: list[dict]
    sanitized: list[dict]
    heats: list[Heat]
    started_s: float = field(default_factory=time.monotonic)

    def left_s(self) -> float:
        return TOTAL_S - (time.monotonic() - self.started_s)


def other_problems() -> list[dict]:
    """The ops besides gemm, and its integer and complex dtypes."""
    real, matrix = ["f32", "f64", "i32"], {"m": 204, "n": 4100}
    vector_ops = ("reduce", "copy", "scale", "add", "triad", "fma")
    rows = [(op, {"n": 1_000_003}, real) for op in vector_ops]
    rows += [(op, matrix, [*real, "c64", "c128"]) for op in ("gemv", "gevm")]
    rows += [("transpose", matrix, real), ("gemm", {"n": 204}, ["i32", "c64", "c128"])]
    return [{"op": op, "dtype": dtype} | shape for op, shape, dtypes in rows for dtype in dtypes]


def for_gpu() -> Plan:
    ragged = {"m": 203, "n": 131, "k": 777}
    layouts = [ragged, ragged | {"trans_a": True, "trans_b": True}, {"n": 1024}]
    small = [(128, 128, 128), (256, 256, 256), (512, 512, 512), (64, 64, 16384)]
    skinny = [(8, 4096, 4096), (32, 4096, 4096), (4096, 16, 4096), (4096, 4096, 32)]
    return Plan(
        emulated=False,
        verified=[
            layout | {"dtype": dtype}
            for dtype in ("f32", "f64", "tf32", "f16", "bf16")
            for layout in layouts
        ]
        + other_problems(),
        sanitized=[ragged | {"k": 77, "dtype": dtype} for dtype in ("f32", "tf32", "bf16")],
        heats=[
            Heat("large", "f32", (4096, 4096, 4096), 25),
            Heat("bf16", "bf16", (4096, 4096, 4096), 25),
            Heat("large", "f32", (1024, 1024, 1024), 15),
            Heat("large", "f32", (2048, 2048, 2048), 20),
            Heat("large", "f32", (8192, 8192, 8192), 40),
            *(Heat("small", "f32", shape, 10) for shape in small + skinny),
            Heat("bf16", "bf16", (8192, 8192, 8192), 30),
        ],
    )


def for_emulator() -> Plan:
    problems = [{"m": 13, "n": 11, "k": 9, "dtype": "f32"}]
    return Plan(True, problems, problems, [Heat("small", "f32", (13, 11, 9), 30)])
