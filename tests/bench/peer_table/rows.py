"""The table: families of problems, each with its target."""

import json
import math
import random
from dataclasses import dataclass, field, replace
from typing import Any

from harness.daemon import ROOT
from harness.rivals import LOOP

FLOOR = 0.97  # for every shape, against every rival
PEAK_FROM, PEAK_SHARE = 2048**3, 0.9
SEED = 1
OWN_F32 = "our own f32"
# The quick form has this many cases of each row, none with more multiply-adds than this.
QUICK_CASES, QUICK_LARGEST, QUICK_BUDGET_S = 4, 2048**3, 8


@dataclass(frozen=True)
class Case:
    problem: dict[str, Any]
    budget_s: float | None = None  # None: the daemon's default
    drawn: bool = False

    @property
    def shape(self) -> str:
        dims = [self.problem[dim] for dim in "mnk" if dim in self.problem]
        shape = "x".join(map(str, dims[:1] if len(set(dims)) == 1 else dims))
        return f"{self.problem['batch']}*{shape}" if "batch" in self.problem else shape

    @property
    def name(self) -> str:
        options = [each for each in ("trans_a", "trans_b") if self.problem.get(each)]
        options += [self.problem["cache"]] if "cache" in self.problem else []
        return "-".join([self.problem["op"], self.problem["dtype"], self.shape, *options])

    @property
    def size(self) -> int:
        return math.prod(int(self.problem.get(dim, 1)) for dim in "mnk")


@dataclass
class Row:
    name: str
    title: str
    target: float
    cases: list[Case] = field(default_factory=list)
    against: str | None = None  # the rival that the target names; None: the fastest
    level_with: str | None = None  # a rival that the target leaves out, and that must be matched
    or_share: float | None = None  # of the bound, which meets the row as well as its target does


def gemm(m: int, n: int, k: int, dtype: str = "f32", **options: bool) -> dict[str, Any]:
    return {"op": "gemm", "dtype": dtype, "m": m, "n": n, "k": k, **options}


def squares(name: str, title: str, target: float, *sizes: int, dtype: str = "f32") -> Row:
    cases = [Case(gemm(n, n, n, dtype)) for n in sizes]
    return Row(name, title, target, cases)


def from_suite(op: str) -> Row:
    requests = json.loads((ROOT / "kernels" / "suites" / "blas.json").read_text())["requests"]
    (request,) = (each for each in requests if each["op"] == op)
    cases = [
        Case({"op": op, "dtype": dtype, **shape}, request["budget_s"])
        for dtype in request["dtype"]
        for shape in request["shapes"]
    ]
    return Row(op, op, 1.25, cases)


def listed_rows() -> list[Row]:
    skinny = [(2048, 8, 256), (8, 2048, 256), (16, 4096, 4096), (64, 64, 8192)]
    transposed = [{"trans_a": True}, {"trans_b": True}, {"trans_a": True, "trans_b": True}]
    rows = [
        squares("large", "gemm f32, large", 1.08, 500, 512, 1000, 1024, 2048, 4096),
        squares("middle", "gemm f32, middle", 1.4, 64, 100, 128, 250, 256),
        squares("tiny", "gemm f32, tiny", 1.5, 4, 8, 13, 16, 24, 32),
        Row("skinny", "gemm f32, skinny", 1.7, [Case(gemm(*shape)) for shape in skinny]),
    ]
    rows[2].level_with = "libxsmm"
    for dtype in "f64", "c64", "c128":
        rows.append(squares(dtype, f"gemm {dtype}", 1.15, 100, 250, 500, 1000, dtype=dtype))
    cases = [Case(gemm(n, n, n, "f32", **options)) for n in (100, 1000) for options in transposed]
    rows.append(Row("trans", "gemm f32, A, B or both transposed", 1.1, cases))
    rows.append(Row("i32", "gemm i32", 80, [Case(gemm(256, 256, 256, "i32"))], "NumPy"))
    rows += [from_suite("gemv"), from_suite("gevm")]
    for dtype, factor in ("f32", 6), ("i32", 10):
        cases = [Case({"op": "reduce", "dtype": dtype, "n": 2**power}) for power in range(15, 20)]
        rows.append(Row(f"reduce-{dtype}", f"reduce {dtype}", factor, cases, "NumPy"))
    for ops, target in (("copy", "scale"), 1.45), (("add", "triad"), 1.3):
        cases = [Case({"op": op, "dtype": "f64", "n": 2**26}) for op in ops]
        rows.append(Row(ops[0], f"{', '.join(ops)} f64", target, cases, LOOP))
    cases = [Case({"op": "transpose", "dtype": "f32", "m": n, "n": n}) for n in (1000, 4096)]
    return [*rows, Row("transpose", "transpose f32", 2, cases, "OpenBLAS")]


def drawn_problems(seed: int) -> list[tuple[str, dict[str, Any]]]:
    """Twenty, each for a row. A dim is log-uniform in about the range of the row's own."""
    rng = random.Random(seed)

    def dim(least: int, most: int) -> int:
        return round(math.exp(rng.uniform(math.log(least), math.log(most))))

    def product(least: int, most: int, dtype: str = "f32", **options: bool) -> dict[str, Any]:
        return gemm(dim(least, most), dim(least, most), dim(least, most), dtype, **options)

    def matrix(op: str, least: int, most: int) -> dict[str, Any]:
        return {"op": op, "dtype": "f32", "m": dim(least, most), "n": dim(least, most)}

    return [
        *(("large", product(500, 2048)) for _ in range(3)),
        *(("middle", product(64, 256)) for _ in range(3)),
        *(("tiny", product(4, 32)) for _ in range(3)),
        ("skinny", gemm(dim(1024, 4096), dim(8, 16), dim(256, 4096))),
        ("skinny", gemm(dim(8, 16), dim(1024, 4096), dim(256, 4096))),
        ("skinny", gemm(dim(32, 64), dim(32, 64), dim(4096, 16384))),
        *((dtype, product(100, 1000, dtype)) for dtype in ("f64", "c64", "c128")),
        ("trans", product(100, 1000, "f32", **{rng.choice(["trans_a", "trans_b"]): True})),
        ("gemv", matrix("gemv", 200, 3000)),
        ("gevm", matrix("gevm", 200, 3000)),
        ("reduce-f32", {"op": "reduce", "dtype": "f32", "n": dim(2**15, 2**19)}),
        ("transpose", matrix("transpose", 1000, 4096)),
    ]


def rows_past_blas(seed: int) -> list[Row]:
    """The ops that do more than a BLAS call. Each row ends with one or two drawn cases."""
    rng = random.Random(seed)

    def dim(least: int, most: int) -> int:
        return round(math.exp(rng.uniform(math.log(least), math.log(most))))

    def row(
        name: str,
        title: str,
        target: float,
        fields: dict[str, Any],
        dims: list[str],
        listed: list[tuple[int, ...]],
        drawn: list[tuple[int, ...]],
    ) -> Row:
        cases = [
            Case(
                {"dtype": "f32"} | fields | dict(zip(dims, shape, strict=True)),
                drawn=shape in drawn,
            )
            for shape in listed + drawn
        ]
        return Row(name, title, target, cases, or_share=PEAK_SHARE)

    def layers(least: int, most: int, count: int) -> list[tuple[int, ...]]:
        return [(dim(least, most), dim(768, 4096), dim(768, 4096)) for _ in range(count)]

    mnk, linear = list("mnk"), {"op": "linear", "relu": True}
    cold, few = (
        linear | {"cache": "cold"},
        ([(1, 4096, 4096), (4, 3072, 768), (8, 2048, 2048)], layers(1, 8, 1)),
    )
    batches = [
        (8192, 2, 2, 2),
        (4096, 4, 4, 4),
        (4096, 8, 8, 8),
        (2048, 16, 16, 16),
        (1024, 32, 32, 32),
        (1024, 64, 64, 64),
    ]
    rows = [
        row(
            "linear",
            "linear f32, m to 64",
            1.2,
            linear,
            mnk,
            [(1, 768, 768), (4, 4096, 1024), (16, 3072, 768), (32, 768, 3072), (64, 2048, 2048)],
            layers(1, 64, 2),
        ),
        row(
            "linear-tall",
            "linear f32, m from 128",
            1.1,
            linear,
            mnk,
            [(128, 3072, 768), (256, 768, 3072), (512, 2048, 2048)],
            layers(128, 512, 1),
        ),
        row("linear-cold", "linear f32, from memory", 1.2, cold, mnk, *few),
        row("linear-bf16", "linear bf16, from memory", 1.8, cold | {"dtype": "bf16"}, mnk, *few),
        row("linear-i8", "linear i8, from memory", 3, cold | {"dtype": "i8"}, mnk, *few),
        row(
            "few-rows",
            "gemm f32, B transposed, from memory",
            1.2,
            {"op": "gemm", "trans_b": True, "cache": "cold"},
            mnk,
            *few,
        ),
        row(
            "batched",
            "gemm_batched f32",
            1.15,
            {"op": "gemm_batched"},
            ["batch", *mnk],
            batches,
            [(dim(1000, 8000), dim(2, 64), dim(2, 64), dim(2, 64)) for _ in range(2)],
        ),
        row(
            "syrk",
            "syrk f32",
            1.2,
            {"op": "syrk"},
            ["n", "k"],
            [(100, 100), (500, 500), (2048, 2048)],
            [(dim(64, 1024), dim(64, 4096))],
        ),
        row(
            "syrk-f64",
            "syrk f64, A transposed",
            1.2,
            {"op": "syrk", "dtype": "f64", "trans_a": True},
            ["n", "k"],
            [(32, 20000), (256, 4096), (1000, 1000)],
            [(dim(64, 1024), dim(64, 4096))],
        ),
    ]
    return [
        replace(each, against=OWN_F32, or_share=None)
        if each.name in ("linear-bf16", "linear-i8")
        else each
        for each in rows
    ]


def all_rows(seed: int) -> list[Row]:
    rows = {row.name: row for row in listed_rows()}
    for name, problem in drawn_problems(seed):
        rows[name].cases.append(Case(problem, rows[name].cases[0].budget_s, drawn=True))
    return [*rows.values(), *rows_past_blas(seed)]


def for_avx2(rows: list[Row]) -> list[Row]:
    """Those in which OpenBLAS runs, to be at or above it."""
    kept = [row for row in rows if row.against in (None, "OpenBLAS") and not row.or_share]
    return [Row(row.name, row.title, 1, row.cases, "OpenBLAS") for row in kept]


def thinned(row: Row) -> Row:
    """The row's quick form. Its cases are evenly spaced, so the last is a drawn one if any is."""
    cases = [case for case in row.cases if case.size <= QUICK_LARGEST]
    picks = {round(i * (len(cases) - 1) / (QUICK_CASES - 1)) for i in range(QUICK_CASES)}
    return replace(row, cases=[cases[i] for i in sorted(picks)])
