"""Yardsticks for a race: loops that do only the part of a problem which no kernel can leave out."""

import ctypes
from functools import partial

from harness.race import Entrant, Race, address, aligned

PEAK, READ = "FMA peak", "plain read"
LARGEST_FOR_ONE_THREAD = 2**22  # multiply-adds or bytes; more cannot be quicker on one thread
SMALLEST_PRODUCT = 2**16  # multiply-adds; with fewer, the yardstick's own start and end show
REALS = {"f32": "float", "f64": "double", "c64": "float", "c128": "double", "i32": "unsigned"}

# `count` is shared out evenly, and one thread opens no parallel region.
TEAM = """
#include <omp.h>
enum { BYTES = __BIGGEST_ALIGNMENT__ };
typedef %s vector __attribute__((vector_size(BYTES)));
%s
void bound(long count, const void *a)
{
    if (omp_get_max_threads() == 1) {
        share(count, 0, a);
        return;
    }
#pragma omp parallel
    share(count / omp_get_num_threads(), omp_get_thread_num(), a);
}
"""
MULTIPLY_ADDS = """
enum { CHAINS = 12 };
volatile vector seed;
static void share(long count, long index, const void *a)
{
    volatile vector sink;
    vector x[CHAINS], factor = seed + 1;
    for (int c = 0; c < CHAINS; c++)
        x[c] = seed;
    for (long i = count / (CHAINS * BYTES / sizeof factor[0]); i > 0; i--)
#pragma GCC unroll 12
        for (int c = 0; c < CHAINS; c++)
            x[c] = x[c] * factor + factor;
    for (int c = 0; c < CHAINS; c++)
        sink = x[c];
}
"""
# Slabs of 128 KiB, each as four streams, which is as fast as the prefetchers go.
LOADS = """
enum { STREAMS = 4, LINE = 64 / BYTES, SLAB = (128 << 10) / BYTES, ALTERNATES = %d };
static void share(long bytes, long index, const void *a)
{
    static _Thread_local int is_back;
    long count = bytes / 64 * LINE, slabs = (count + SLAB - 1) / SLAB;
    is_back ^= ALTERNATES;
    for (long turn = 0; turn < slabs; turn++) {
        long first = (is_back ? slabs - 1 - turn : turn) * SLAB;
        long length = (count - first < SLAB ? count - first : SLAB) / (STREAMS * LINE) * LINE;
        const volatile vector *from = (const vector *)a + index * count + first;
        for (long i = 0; i < length; i += LINE)
#pragma GCC unroll 16
            for (int v = 0; v < STREAMS * LINE; v++)
                (void)from[v / LINE * length + i + v %% LINE];
    }
}
"""


def bounds(race: Race, cores: int) -> dict[str, Entrant]:
    """For a product, its multiply-adds in registers alone. For an op that reads large arrays, those
    loads; from alternate ends, where our kernels may do that too. A name is "KIND/THREADS"."""
    dtype, loops = race.problem["dtype"], {}
    rows = (race.n + 1) / 2 if race.op == "syrk" else race.batch * race.m
    if "k" in race.problem and rows * race.n * race.k >= SMALLEST_PRODUCT:
        count = int(rows * race.n * race.k) * (4 if dtype.startswith("c") else 1)
        loops[PEAK] = MULTIPLY_ADDS, count, race.a
    if race.op in ("gemv", "gevm", "reduce"):
        loops[READ] = LOADS % (race.op != "reduce"), race.a.nbytes, race.a
    elif race.op in ("linear", "gemm_batched") or "cache" in race.problem:
        operands = aligned((race.a.nbytes + race.b.nbytes + race.out.nbytes,), "uint8")
        operands.fill(1)
        race.kept.append(operands)
        loops[READ] = LOADS % False, operands.nbytes, operands
    set_threads = ctypes.CDLL("libgomp.so.1").omp_set_num_threads
    entrants = {}
    for name, (loop, count, array) in loops.items():
        function = race.compiled(TEAM % (REALS.get(dtype, "float"), loop)).bound
        repeat = race.repeater(function, f"{count}L, {address(array)}")
        for threads in {1 if count <= LARGEST_FOR_ONE_THREAD else cores, cores}:
            entrants[f"{name}/{threads}"] = Entrant(
                repeat, partial(set_threads, threads), computes=False
            )
    return entrants
