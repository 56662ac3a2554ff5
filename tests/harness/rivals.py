"""What a user would call in place of a winner, as entrants for a race."""

import ctypes
import glob
import itertools
import os
import shutil
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from unittest.mock import patch

import numpy as np

from harness.library_kernels import LARGEST_FOR_XSMM, library_kernels, onednn_version
from harness.race import Entrant, Race

LOOP = "plain loop"

# Each library's files, and its function that sets the thread count. MKL is last, as it makes its
# symbols global. BLIS's pthreads build would start its threads on the caller's one core.
LIBRARIES = {
    "OpenBLAS": (["/usr/lib/*/openblas-*/libopenblas.so.0"], "openblas_set_num_threads"),
    "BLIS": (["/usr/lib/*/blis-openmp/libblis.so.4"], "bli_thread_set_num_threads"),
    "MKL": (["$MKLROOT/lib/**/libmkl_rt.so*", "/usr/lib/*/libmkl_rt.so"], "MKL_Set_Num_Threads"),
}
# BLIS runs plain C on a CPU that is newer than it is, and AVX2 on a Xeon that it does not know. So
# it also races with each set of kernels that the CPU has the instructions for: skx's are the
# widest, and zen3's suit small shapes too.
BLIS_KERNELS = {"skx": "avx512f", "zen3": "avx2"}
PREFIXES = {"f32": "s", "f64": "d", "c64": "c", "c128": "z"}
ROW_MAJOR, LOWER, AS_STORED = 101, 122, 111  # and 112 is transposed

LOOPS = {
    "copy": ("T *a", "a[i]"),
    "scale": ("T alpha, T *a", "alpha * a[i]"),
    "add": ("T *a, T *b", "a[i] + b[i]"),
    "triad": ("T alpha, T *a, T *b", "a[i] + alpha * b[i]"),
}
LOOP_SOURCE = """
typedef %s T;
void loop(long n, %s, T *out)
{
#pragma omp parallel for
    for (long i = 0; i < n; i++)
        out[i] = %s;
}
"""
# libxsmm is column-major, so it is given B A.
XSMM_SOURCE = """
#include <libxsmm.h>
void *generate(int m, int n, int k)
{
    const %s alpha = 1, beta = 0;
    const int prefetch = LIBXSMM_GEMM_PREFETCH_NONE;
    return libxsmm_%smmdispatch(n, m, k, 0, 0, 0, &alpha, &beta, 0, &prefetch);
}
"""


def blas_call(race: Race, library: str) -> tuple[str, str] | None:
    """The routine's name and its arguments."""
    prefix = PREFIXES.get(race.problem["dtype"])
    if not prefix:
        return None
    m, n, k, lda, ldb = race.m, race.n, race.k, race.a.shape[-1], race.b.shape[-1]
    one, zero = ("(T)1", "(T)0") if prefix in "sd" else ("&(T){1}", "&(T){0}")
    order = f"{ROW_MAJOR}, {AS_STORED + (race.trans_a or race.op in ('gevm', 'transpose'))}"
    if race.op == "transpose" and library == "MKL":
        arguments = f"(char)'R', (char)'T', {m}L, {n}L, (T)1, a, {n}L, out, {m}L"
        return f"MKL_{prefix.upper()}omatcopy", arguments
    gemm = f"{AS_STORED + race.trans_b}, {m}, {n}, {k}, {one}, a, {lda}, b, {ldb}, {zero}, out, {n}"
    gemv = f"{order}, {m}, {n}, {one}, a, {n}, b, 1, {zero}, out, 1"
    return {
        "gemm": (f"cblas_{prefix}gemm", f"{order}, {gemm}"),
        "syrk": (
            f"cblas_{prefix}syrk",
            f"{ROW_MAJOR}, {LOWER}, {AS_STORED + race.trans_a}, {n}, {k}, "
            f"{one}, a, {lda}, {zero}, out, {n}",
        ),
        "gemv": (f"cblas_{prefix}gemv", gemv),
        "gevm": (f"cblas_{prefix}gemv", gemv),
        "copy": (f"cblas_{prefix}copy", f"{n}, a, 1, out, 1"),
        "transpose": (f"cblas_{prefix}omatcopy", f"{order}, {m}, {n}, (T)1, a, {n}, out, {m}"),
    }.get(race.op)


def text_from(library: ctypes.CDLL, function: str, *arguments: object) -> str:
    pointer = library[function]
    pointer.restype = ctypes.c_char_p
    return str(pointer(*arguments).decode())


def blis_kernels(blis: ctypes.CDLL) -> str:
    blis.bli_init()
    return text_from(blis, "bli_arch_string", blis.bli_arch_query_id())


def blis_held_to(kernels: str, blis: ctypes.CDLL, path: str) -> ctypes.CDLL:
    """A copy, as the choice is made once for each loaded file."""
    number = next(n for n in itertools.count() if text_from(blis, "bli_arch_string", n) == kernels)
    with (
        tempfile.TemporaryDirectory() as folder,
        patch.dict(os.environ, BLIS_ARCH_TYPE=str(number)),
    ):
        copy = ctypes.CDLL(shutil.copy(path, folder), os.RTLD_DEEPBIND)
        if blis_kernels(copy) != kernels:
            raise AssertionError(f"BLIS_ARCH_TYPE={number} does not choose {kernels}")
    return copy


def load(name: str, path: str) -> dict[str, ctypes.CDLL]:
    library = ctypes.CDLL(path, os.RTLD_DEEPBIND)
    if name != "BLIS":
        return {name: library}
    flags = Path("/proc/cpuinfo").read_text().split()
    usable = [kernels for kernels, flag in BLIS_KERNELS.items() if flag in flags]
    own = blis_kernels(library)
    held = {f"BLIS/{k}": blis_held_to(k, library, path) for k in usable if k != own}
    return held if held and own == "generic" else {f"BLIS/{own}": library} | held


def rival_of(entrant: str) -> str:
    return entrant.split("/")[0]


class Rivals:
    """The installed ones. An entrant's name is "RIVAL/THREADS" or "RIVAL/KERNELS/THREADS"."""

    def __init__(self, cores: int) -> None:
        self.cores = cores
        self.openmp = ctypes.CDLL("libgomp.so.1")
        self.libraries: dict[str, ctypes.CDLL] = {}
        for name, (patterns, _) in LIBRARIES.items():
            found = [
                sorted(glob.glob(os.path.expandvars(each), recursive=True)) for each in patterns
            ]
            if paths := [path for each in found for path in each]:
                self.libraries |= load(name, paths[0])
        self.has_xsmm = Path("/usr/include/libxsmm.h").exists()

    def versions(self) -> list[str]:
        """With the kernels that each runs on this CPU."""
        found = []
        if openblas := self.libraries.get("OpenBLAS"):
            version = text_from(openblas, "openblas_get_config").split()[1]
            found.append(f"OpenBLAS {version} ({text_from(openblas, 'openblas_get_corename')})")
        if copies := [each for name, each in self.libraries.items() if rival_of(name) == "BLIS"]:
            version = text_from(copies[0], "bli_info_get_version_str")
            found.append(f"BLIS {version} ({' and '.join(map(blis_kernels, copies))})")
        if mkl := self.libraries.get("MKL"):
            words = ctypes.create_string_buffer(256)
            mkl.MKL_Get_Version_String(words, 255)
            found.append(
                "MKL " + words.value.decode().split("Version ")[1].split("-")[0].split()[0]
            )
        return [
            *found,
            *onednn_version(),
            *(["libxsmm"] if self.has_xsmm else []),
            f"NumPy {np.__version__}",
        ]

    def set_threads(self, threads: int) -> None:
        """Of all together: some versions of OpenBLAS hang if their count is not OpenMP's."""
        self.openmp.omp_set_num_threads(threads)
        for name, library in self.libraries.items():
            library[LIBRARIES[rival_of(name)][1]](ctypes.c_long(threads))

    def entrants(self, race: Race) -> dict[str, Entrant]:
        threaded: dict[str, Callable[[int], float]] = {}
        serial: dict[str, Callable[[int], float]] = {}
        for name, library in self.libraries.items():
            if (call := blas_call(race, name)) and hasattr(library, call[0]):
                threaded[name] = race.repeater(library[call[0]], call[1])
        if race.op in LOOPS:
            loop = race.compiled(LOOP_SOURCE % (race.c_type, *LOOPS[race.op])).loop
            threaded[LOOP] = race.with_signature(loop)
        calls_blas = race.op in ("gemm", "gemv", "gevm") and race.problem["dtype"] in PREFIXES
        if race.op not in ("linear", "syrk") and "cache" not in race.problem:
            (threaded if calls_blas else serial)["NumPy"] = race.with_numpy
        if kernel := self._xsmm_kernel(race):
            serial["libxsmm"] = race.repeater(ctypes.c_void_p(kernel), "b, a, out")
        counts = {min(2**power, self.cores) for power in range(self.cores.bit_length() + 1)}
        return {
            f"{name}/{threads}": Entrant(repeat, partial(self.set_threads, threads))
            for name, repeat in (threaded | serial).items()
            for threads in (sorted(counts) if name in threaded else [1])
        } | {
            f"{name}/{threads}": Entrant(repeat, partial(self.set_threads, threads))
            for threads in sorted(counts)
            for name, repeat in library_kernels(race, threads)
        }

    def _xsmm_kernel(self, race: Race) -> int | None:
        dtype = race.problem["dtype"]
        suits = race.op == "gemm" and dtype in ("f32", "f64") and not (race.trans_a or race.trans_b)
        if not (self.has_xsmm and suits and race.m * race.n * race.k <= LARGEST_FOR_XSMM):
            return None
        source = XSMM_SOURCE % (race.c_type, PREFIXES[dtype])
        generate = race.compiled(source, "-lxsmm -lxsmmnoblas -lm").generate
        generate.restype = ctypes.c_void_p
        kernel: int | None = generate(race.m, race.n, race.k)
        return kernel
