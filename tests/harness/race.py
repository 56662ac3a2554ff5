"""Times f32 gemms against each other outside the daemon, interleaved, in this process."""

import array
import ctypes
import glob
import mmap
import os
import random
import statistics
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping
from ctypes import c_float, c_long, c_void_p
from pathlib import Path

from harness.daemon import ROOT

Call = Callable[[], None]

# Each library's files, and its function that sets the thread count.
RIVALS = {
    "OpenBLAS": ("/usr/lib/*/openblas-*/libopenblas.so.0", "openblas_set_num_threads"),
    "BLIS": ("/usr/lib/*/blis-*/libblis.so.4", "bli_thread_set_num_threads"),
    "MKL": ("/usr/lib/*/libmkl_rt.so", "MKL_Set_Num_Threads"),
}
ROW_MAJOR, AS_STORED = 101, 111
SAMPLE_S = 0.002


def aligned(size: int) -> mmap.mmap:
    """With huge pages from 4 MiB, as the daemon's buffers and NumPy's arrays have."""
    memory = mmap.mmap(-1, size, flags=mmap.MAP_PRIVATE)
    if size >= 4 << 20:
        memory.madvise(mmap.MADV_HUGEPAGE)
    return memory


def address(memory: mmap.mmap) -> c_void_p:
    return c_void_p(ctypes.addressof(ctypes.c_char.from_buffer(memory)))


class Race:
    def __init__(self, m: int, n: int, k: int, folder: Path) -> None:
        self.m, self.n, self.k, self.folder = m, n, k, folder
        self.a, self.b, self.c = aligned(4 * m * k), aligned(4 * k * n), aligned(4 * m * n)
        self.work = aligned(1 << 30)
        rng = random.Random(1)
        for operand in self.a, self.b:
            operand.write(array.array("f", (rng.uniform(-1, 1) for _ in range(len(operand) // 4))))
        # One pinned OpenMP pool serves all. This thread stays free, as a library's own threads
        # would inherit its pinning.
        cpus = os.sched_getaffinity(0)
        os.environ.update(OMP_PLACES="cores", OMP_PROC_BIND="close", MKL_THREADING_LAYER="GNU")
        os.environ.update(GOMP_SPINCOUNT="40000", OPENBLAS_THREAD_TIMEOUT="21")
        self.openmp = ctypes.CDLL("libgomp.so.1")
        os.sched_setaffinity(0, cpus)

    def packed(self, config: Mapping[str, int | str]) -> tuple[Call, Call]:
        """gemm_packed, built with this config: a call that readies it, and one that runs it."""
        macros = [f"-D{knob.upper()}={value}" for knob, value in config.items()]
        module = self.folder / ("".join(macros) + ".so")
        source = ROOT / "kernels" / "gemm" / "gemm_packed.c"
        flags = "-O3 -march=native -fopenmp -shared -fPIC -DT=float -DTRANS_A=0 -DTRANS_B=0"
        flags += " -DDTYPE_F32=1 -DDTYPE_BYTES=4 -DFROM_T(x)=(x) -DTO_T(x)=((T)(x))"
        subprocess.run(["cc", *flags.split(), *macros, source, "-o", module], check=True)
        kernel = ctypes.CDLL(str(module)).kernel
        arguments = [*self._arguments(), address(self.work)]
        return lambda: self.openmp.omp_set_num_threads(config["threads"]), lambda: kernel(
            *arguments
        )

    def rivals(self, thread_counts: list[int]) -> Iterator[tuple[str, tuple[Call, Call]]]:
        for name, (pattern, setter) in RIVALS.items():
            for path in glob.glob(pattern):
                library = ctypes.CDLL(path)
                for threads in thread_counts:
                    label = f"{name} ({Path(path).parent.name}), threads={threads}"
                    yield label, self._rival(library, setter, threads)

    def _rival(self, library: ctypes.CDLL, setter: str, threads: int) -> tuple[Call, Call]:
        def ready() -> None:
            self.openmp.omp_set_num_threads(threads)
            library[setter](c_long(threads))

        arguments = [ROW_MAJOR, AS_STORED, AS_STORED, *self._arguments()]
        return ready, lambda: library.cblas_sgemm(*arguments)

    def _arguments(self) -> list[object]:
        m, n, k = c_long(self.m), c_long(self.n), c_long(self.k)
        a, b, c = address(self.a), address(self.b), address(self.c)
        return [m, n, k, c_float(1), a, k, b, n, c_float(0), c, n]

    def _is_right(self) -> bool:
        a, b, c = (memoryview(each).cast("f") for each in (self.a, self.b, self.c))
        i, j = self.m - 1, self.n // 2
        wanted = sum(a[i * self.k + p] * b[p * self.n + j] for p in range(self.k))
        return abs(c[i * self.n + j] - wanted) < 1e-6 * self.k + 1e-5

    def run(self, entrants: Mapping[str, tuple[Call, Call]], rounds: int) -> dict[str, list[float]]:
        """Seconds for one call of each entrant, in each round."""
        calls = {}
        for name, (ready, call) in entrants.items():
            self.c[:] = bytes(len(self.c))
            ready()
            call()
            if not self._is_right():
                raise RuntimeError(f"{name} gives a wrong result")
            calls[name] = 1 + int(SAMPLE_S / timed(call, 1))
        times: dict[str, list[float]] = {name: [] for name in entrants}
        rng = random.Random(2)
        for _ in range(rounds):
            for name in rng.sample(list(entrants), len(entrants)):
                ready, call = entrants[name]
                ready()
                call()  # wakes its threads, and lets the last one's fall asleep
                times[name].append(timed(call, calls[name]))
        return times


def timed(call: Call, calls: int) -> float:
    started = time.perf_counter()
    for _ in range(calls):
        call()
    return (time.perf_counter() - started) / calls


def median_ratio(over: list[float], under: list[float]) -> float:
    return statistics.median(a / b for a, b in zip(over, under, strict=True))
