"""What is run on a GPU, and the far smaller stand-in for it that the emulator can manage."""

from dataclasses import dataclass
from typing import Any

Problem = dict[str, Any]

CUTLASS = "gemm_cutlass"
# The message of a config of that kernel which ready_nvcc.sh does not have.
NOT_READY = "not among the bundle's ready builds"


@dataclass(frozen=True)
class Heat:
    """One row of the table."""

    group: str  # that a target is set for; empty if there is none
    problem: Problem
    budget_s: float


@dataclass(frozen=True)
class Plan:
    emulated: bool
    verified: list[Problem]
    sanitized: list[Problem]
    heats: list[Heat]


def gemm(dtype: str, m: int, n: int, k: int, **more: object) -> Problem:
    return {"op": "gemm", "dtype": dtype, "m": m, "n": n, "k": k} | more


def cutlass_takes(problem: Problem) -> bool:
    """Whether gemm_cutlass takes one of the plan's problems, on sm_90."""
    sides = (problem.get("m") if problem.get("trans_a") else 0, problem["n"], problem.get("k"))
    return problem["dtype"] in ("tf32", "f16", "bf16", "fp8") and not any(x % 16 for x in sides)


def other_problems() -> list[Problem]:
    """The ops besides gemm, and its integer and complex dtypes."""
    real, matrix = ["f32", "f64", "i32"], {"m": 204, "n": 4100}
    vector_ops = ("reduce", "copy", "scale", "add", "triad", "fma")
    rows = [(op, {"n": 1_000_003}, real) for op in vector_ops]
    rows += [(op, matrix, [*real, "c64", "c128"]) for op in ("gemv", "gevm")]
    rows += [("transpose", matrix, real), ("gemm", {"n": 204}, ["i32", "c64", "c128"])]
    rows += [("gemm_batched", {"batch": 1001, "m": 5, "n": 19, "k": 7}, [*real, "c64", "c128"])]
    return [{"op": op, "dtype": dtype} | shape for op, shape, dtypes in rows for dtype in dtypes]


def for_gpu() -> Plan:
    """Each list has what matters most first, as time may run out. A small shape is raced hot: timed
    cold, much of its time would be the timer's floor."""
    layouts = [(203, 131, 777, False), (203, 131, 777, True), (1024, 1024, 1024, False)]
    small = [(128, 128, 128), (256, 256, 256), (512, 512, 512), (64, 64, 16384)]
    skinny = [(8, 4096, 4096), (32, 4096, 4096), (4096, 16, 4096), (4096, 4096, 32)]
    decoding = [(1, 4096, 4096), (16, 14336, 4096), (128, 4096, 14336)]
    return Plan(
        emulated=False,
        verified=[
            gemm(dtype, m, n, k, trans_a=transposed, trans_b=transposed)
            for m, n, k, transposed in layouts
            for dtype in ("f32", "bf16", "f64", "tf32", "f16")
        ]
        + [
            gemm(dtype, 208, 144, 784, trans_a=trans_a, trans_b=trans_b)
            for dtype in ("bf16", "tf32")
            for trans_a in (False, True)
            for trans_b in (False, True)
        ]
        + [gemm("fp8", 208, 144, 784, trans_b=True)]
        + other_problems(),
        sanitized=[gemm(dtype, 203, 131, 77) for dtype in ("f32", "bf16", "tf32")],
        heats=[
            Heat("large", gemm("f32", 4096, 4096, 4096), 25),
            Heat("bf16", gemm("bf16", 4096, 4096, 4096), 25),
            Heat("large", gemm("f32", 1024, 1024, 1024), 15),
            Heat("large", gemm("f32", 2048, 2048, 2048), 20),
            Heat("large", gemm("f32", 8192, 8192, 8192), 30),
            *(Heat("small", gemm("f32", *shape, cache="hot"), 8) for shape in small + skinny),
            Heat("bf16", gemm("bf16", 8192, 8192, 8192), 20),
            Heat("bf16", gemm("bf16", 2048, 2048, 2048), 12),
            *(Heat("skinny", gemm("bf16", *shape, trans_b=True), 8) for shape in decoding),
            Heat("", gemm("fp8", 4096, 4096, 4096, trans_b=True), 12),
            Heat("", {"op": "add", "dtype": "f32", "n": 2**26}, 8),
            Heat("", {"op": "gemv", "dtype": "f32", "m": 8192, "n": 8192}, 8),
            *(
                Heat("", {"op": "gemm_batched", "dtype": "f32", "batch": 8192, "n": n}, 6)
                for n in (8, 32)
            ),
        ],
    )


def for_emulator() -> Plan:
    problem = gemm("f32", 13, 11, 9)
    heats = [Heat("large", problem, 30), Heat("small", problem | {"cache": "hot"}, 30)]
    return Plan(True, [problem], [problem], heats)
