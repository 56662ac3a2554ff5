"""Times implementations of one problem against each other outside the daemon: in this process, on
the same arrays, in shuffled rounds. A program that races calls `enter` first."""

import ctypes
import functools
import hashlib
import math
import mmap
import os
import random
import statistics
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from harness.exported import Exported, run

Problem = Mapping[str, Any]
Times = dict[str, list[float]]  # of one call, in seconds: for each entrant, one a round

# One pinned OpenMP pool serves every entrant, as in the daemon's worker. A core type that the site
# forces on OpenBLAS would slow it.
ENVIRONMENT: dict[str, str | None] = {
    "OMP_PLACES": "cores",
    "OMP_PROC_BIND": "close",
    "OMP_NUM_THREADS": None,
    "OMP_WAIT_POLICY": None,
    "GOMP_SPINCOUNT": "40000",
    "MKL_THREADING_LAYER": "GNU",
    "OPENBLAS_THREAD_TIMEOUT": "21",
    "OPENBLAS_CORETYPE": None,
    "OPENBLAS_L2_SIZE": None,
}
DTYPES = {
    "f32": ("float", "float32"),
    "f64": ("double", "float64"),
    "c64": ("float _Complex", "complex64"),
    "c128": ("double _Complex", "complex128"),
    "i32": ("int", "int32"),
    # These two are only the weights of linear.
    "bf16": ("float", "float32"),
    "i8": ("float", "float32"),
}
WEIGHTS = {"bf16": "uint16", "i8": "int8"}
EVICTED_BYTES, COLD_CALLS = 256 << 20, 2
SAMPLE_S = 0.002
LONG_CALL_S = 0.02  # beside which waking threads and warming caches cost nothing
PATTERN_LENGTH = 1_000_003  # of random numbers; a prime, so that no two rows are alike

REPEATER = """
#include <omp.h>
typedef %(type)s T;
double repeat(long calls, void (*function)(%(types)s), T *a, T *b, void *out)
{
    double start_s = omp_get_wtime();
    for (long i = 0; i < calls; i++)
        function(%(arguments)s);
    return omp_get_wtime() - start_s;
}
"""


# Each call follows a read of more than the caches hold, by every core. A few calls stand for all.
COLD_REPEATER = """
#include <omp.h>
typedef %(type)s T;
double repeat(long calls, void (*function)(%(types)s), T *a, T *b, void *out,
              const volatile char *other)
{
    double taken_s = 0;
    for (long i = 0; i < %(calls)d; i++) {
#pragma omp parallel for num_threads(omp_get_num_places() ?: 1)
        for (long at = 0; at < %(bytes)d; at += 64)
            (void)other[at];
        double start_s = omp_get_wtime();
        function(%(arguments)s);
        taken_s += omp_get_wtime() - start_s;
    }
    return taken_s / %(calls)d * calls;
}
"""


def pin(pinned: bool) -> None:
    """This thread, to the first of OpenMP's places or to all. Children inherit it."""
    openmp = ctypes.CDLL("libgomp.so.1", ctypes.RTLD_GLOBAL)
    cpus: set[int] = set()
    for place in range(openmp.omp_get_num_places())[: 1 if pinned else None]:
        ids = (ctypes.c_int * openmp.omp_get_place_num_procs(place))()
        openmp.omp_get_place_proc_ids(place, ids)
        cpus.update(ids)
    os.sched_setaffinity(0, cpus or os.sched_getaffinity(0))


def enter(**overrides: str) -> None:
    """Restarts the program in the race's environment, which libraries read as they are loaded."""
    pin(False)
    wanted: dict[str, str | None] = {**os.environ, **ENVIRONMENT, **overrides}
    if any(os.environ.get(name) != value for name, value in wanted.items()):
        kept = {name: value for name, value in wanted.items() if value is not None}
        os.execve(sys.executable, sys.orig_argv, kept)


@dataclass(frozen=True)
class Entrant:
    repeat: Callable[[int], float]  # makes that many calls, and gives the seconds that they took
    ready: Callable[[], None] = lambda: None
    computes: bool = True  # False for a yardstick, whose output is not checked


def aligned(shape: tuple[int, ...], dtype: str) -> NDArray[Any]:
    """With huge pages from 4 MiB, as the daemon's buffers and NumPy's own arrays have."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    memory = mmap.mmap(-1, size, flags=mmap.MAP_PRIVATE)
    if size >= 4 << 20:
        memory.madvise(mmap.MADV_HUGEPAGE)
    return np.frombuffer(memory, dtype).reshape(shape)


def address(array: NDArray[Any]) -> str:
    """As an argument for `Race.repeater`."""
    return f"(void *){array.ctypes.data}UL"


@functools.cache
def evicting_memory() -> NDArray[Any]:
    memory = aligned((EVICTED_BYTES,), "uint8")
    memory.fill(1)
    return memory


def median_ratio(over: Sequence[float], under: Sequence[float]) -> float:
    return statistics.median(a / b for a, b in zip(over, under, strict=True))


class Race:
    """Has the arrays `a`, `b` and `out` of a problem, which names its op, dtype and every dim."""

    def __init__(self, problem: Problem, folder: Path) -> None:
        self.problem, self.folder, self.op = problem, folder, str(problem["op"])
        self.c_type, dtype = DTYPES[problem["dtype"]]
        m, n, k = self.m, self.n, self.k = [int(problem.get(dim, 1)) for dim in "mnk"]
        self.trans_a, self.trans_b = bool(problem.get("trans_a")), bool(problem.get("trans_b"))
        batch = self.batch = int(problem.get("batch", 1))
        a, b, out = {
            "gemm_batched": ((batch, m, k), (batch, k, n), (batch, m, n)),
            "linear": ((m, k), (n, k), (m, n)),
            "syrk": ((k, n) if self.trans_a else (n, k), (1,), (n, n)),
            "gemm": (
                (k, m) if self.trans_a else (m, k),
                (n, k) if self.trans_b else (k, n),
                (m, n),
            ),
            "gemv": ((m, n), (n,), (m,)),
            "gevm": ((m, n), (m,), (n,)),
            "transpose": ((m, n), (1,), (n, m)),
            "reduce": ((n,), (1,), ()),
        }.get(self.op, ((n,), (n if self.op in ("add", "triad") else 1,), (n,)))
        self.a, self.b = aligned(a, dtype), aligned(b, WEIGHTS.get(problem["dtype"], dtype))
        self.factors = aligned(
            (n if self.op == "linear" else 1,), "float32"
        )  # its scale and its bias
        self.kept: list[object] = []  # what entrants know only by its address
        self.packers: list[Callable[[], object]] = []
        self.out = aligned(out, "int64" if (self.op, dtype) == ("reduce", "int32") else dtype)
        folder.mkdir(parents=True, exist_ok=True)

    def compiled(self, source: str, flags: str = "") -> ctypes.CDLL:
        name = hashlib.sha256((source + flags).encode()).hexdigest()[:16]
        if not (self.folder / f"{name}.so").exists():
            (self.folder / f"{name}.c").write_text(source)
            command = f"cc -O3 -march=native -fopenmp -shared -fPIC {name}.c {flags} -o {name}.new"
            run(f"{command} && mv {name}.new {name}.so", self.folder)
        return ctypes.CDLL(str(self.folder / f"{name}.so"), os.RTLD_DEEPBIND)

    def repeater(self, function: object, arguments: str) -> Callable[[int], float]:
        """Calls from a loop in C. `arguments` are C expressions, which may use T, a, b and out."""
        pointers = {"a": "T *", "b": "T *", "out": "void *"}
        types = [pointers.get(each, f"__typeof__({each})") for each in arguments.split(", ")]
        words = {"type": self.c_type, "types": ", ".join(types), "arguments": arguments}
        is_cold = self.problem.get("cache") == "cold"
        text = COLD_REPEATER if is_cold else REPEATER
        repeat = self.compiled(text % {**words, "calls": COLD_CALLS, "bytes": EVICTED_BYTES}).repeat
        repeat.restype = ctypes.c_double
        arrays = [self.a, self.b, self.out, *([evicting_memory()] if is_cold else [])]
        return lambda calls: float(
            repeat(
                ctypes.c_long(calls),
                function,
                *(ctypes.c_void_p(each.ctypes.data) for each in arrays),
            )
        )

    def packed(self, pack: Callable[..., object], size: int) -> list[str]:
        """The argument for linear's packed weights, which are packed again when they change."""
        memory = aligned((max(size, 1),), "uint8")
        dims = ctypes.c_long(self.n), ctypes.c_long(self.k)
        self.packers.append(
            lambda: pack(*dims, *(ctypes.c_void_p(each.ctypes.data) for each in (self.b, memory)))
        )
        return [address(memory)]

    def with_exported(
        self, exported: Exported, programs: Path | None = None
    ) -> Callable[[int], float]:
        function = exported.load(programs=programs)
        if self.op != "linear":
            return self.with_signature(function)
        library = ctypes.CDLL(str(exported.library))
        count = library[f"{exported.symbol}_packed_bytes"]
        count.restype = ctypes.c_ulong
        size = count(ctypes.c_long(self.n), ctypes.c_long(self.k))
        return self.with_signature(function, *self.packed(library[f"{exported.symbol}_pack"], size))

    def with_signature(self, function: object, *more: str) -> Callable[[int], float]:
        """For a function with the op's own arguments, as an exported one has, and then `more`."""
        m, n, k = f"{self.m}L", f"{self.n}L", f"{self.k}L"
        lda, ldb = f"{self.a.shape[-1]}L", f"{self.b.shape[-1]}L"
        arguments = {
            "gemm": f"{m}, {n}, {k}, (T)1, a, {lda}, b, {ldb}, (T)0, out, {n}",
            "gemm_batched": f"{self.batch}L, {m}, {n}, {k}, (T)1, a, {k}, {m} * {k}, "
            f"b, {n}, {k} * {n}, (T)0, out, {n}, {m} * {n}",
            "linear": f"{m}, {n}, {k}, a, b, {address(self.factors)}, {address(self.factors)}, out",
            "syrk": f"{n}, {k}, (T)1, a, {lda}, (T)0, out, {n}",
            "gemv": f"{m}, {n}, (T)1, a, {n}, b, (T)0, out",
            "gevm": f"{m}, {n}, (T)1, a, {n}, b, (T)0, out",
            "transpose": f"{m}, {n}, a, {n}, out, {m}",
            "reduce": f"{n}, a, out",
            "copy": f"{n}, a, out",
            "scale": f"{n}, (T)3, a, out",
            "add": f"{n}, a, b, out",
            "triad": f"{n}, (T)3, a, b, out",
        }
        return self.repeater(function, ", ".join([arguments[self.op], *more]))

    def with_numpy(self, calls: int) -> float:
        a, b, out = (
            self.a.T if self.trans_a else self.a,
            self.b.T if self.trans_b else self.b,
            self.out,
        )
        forms: dict[str, tuple[Callable[..., object], tuple[object, ...]]] = {
            "gemm": (np.matmul, (a, b, out)),
            "gemm_batched": (np.matmul, (a, b, out)),
            "linear": (self._linear, ()),
            "syrk": (np.matmul, (a, a.T, out)),
            "gemv": (np.matmul, (a, b, out)),
            "gevm": (np.matmul, (b, a, out)),
            "transpose": (np.copyto, (out, a.T)),
            "reduce": (np.add.reduce, (a, None, None, out)),
            "copy": (np.copyto, (out, a)),
            "scale": (np.multiply, (a, 3, out)),
            "add": (np.add, (a, b, out)),
            "triad": (lambda: np.add(a, np.multiply(b, 3, out), out), ()),
        }
        function, arguments = forms[self.op]
        started = time.perf_counter()
        for _ in range(calls):
            function(*arguments)
        return time.perf_counter() - started

    def _linear(self) -> None:
        dtype = self.problem["dtype"]
        w = (self.b.astype("uint32") << 16).view("float32") if dtype == "bf16" else self.b
        sums = (
            self.a @ w.T.astype("float32") * (self.factors if dtype == "i8" else 1) + self.factors
        )
        self.out[:] = np.maximum(sums, 0) if self.problem.get("relu") else sums

    def _fill(self, whole: bool) -> None:
        rng = np.random.default_rng(1)
        for array in self.a, self.b, self.factors:
            parts = array.reshape(-1).view(array.real.dtype)
            pattern = rng.uniform(-9, 9, min(parts.size, PATTERN_LENGTH))
            pattern = pattern.round() if whole else pattern
            if array.dtype == "uint16":
                pattern = pattern.astype("float32").view("uint32") >> 16
            pattern = pattern.astype(parts.dtype)
            for start in range(0, parts.size, pattern.size):
                parts[start : start + pattern.size] = pattern[: parts.size - start]
        for pack in self.packers:
            pack()

    def _result(self) -> NDArray[Any]:
        return np.tril(self.out) if self.op == "syrk" else self.out.copy()

    def check(self, entrants: Mapping[str, Entrant]) -> None:
        """On small integers, where every order of summation gives exactly NumPy's result."""
        self._fill(whole=True)
        self.with_numpy(1)
        wanted = self._result()
        for name, entrant in entrants.items():
            if entrant.computes:
                self.out.reshape(-1).view("uint8").fill(
                    0xFF if self.out.dtype.kind != "i" else 0x55
                )
                entrant.ready()
                entrant.repeat(1)
                if not np.array_equal(self._result(), wanted):
                    raise AssertionError(f"{name} gives a wrong result for {dict(self.problem)}")

    def rounds(self, entrants: Mapping[str, Entrant]) -> Iterator[dict[str, float]]:
        """Each entrant's time in round after round, on random reals. Entrants may be removed."""
        self._fill(whole=False)
        calls = dict.fromkeys(entrants, 0)
        rng = random.Random()
        while True:
            times = {}
            pin(True)
            for name in rng.sample(list(entrants), len(entrants)):
                entrants[name].ready()
                times[name] = sample(entrants[name], calls[name])
                calls[name] = -1 if times[name] > LONG_CALL_S else math.ceil(SAMPLE_S / times[name])
            pin(False)
            yield times

    def run(self, entrants: Mapping[str, Entrant], count: int) -> Times:
        self.check(entrants)
        rounds = [times for _, times in zip(range(count), self.rounds(entrants), strict=False)]
        return {name: [times[name] for times in rounds] for name in entrants}


def sample(entrant: Entrant, calls: int) -> float:
    """The time of a call, from a batch of `calls`: 0 if that is still to be found, -1 for one long
    call. A first batch wakes the entrant's threads, and lets the last one's fall asleep."""
    if calls == 0:
        calls = 1
        while (batch_s := entrant.repeat(calls)) < SAMPLE_S:
            calls *= 2
        if batch_s / calls > 10 * LONG_CALL_S:
            return batch_s
    elif calls > 0:
        entrant.repeat(calls)
    return entrant.repeat(abs(calls)) / abs(calls)
