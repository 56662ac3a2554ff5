/* A sum at the speed of the loads, and more accurate than the plain loop.
 *
 * - One running sum waits for each addition in turn. ACCUMULATORS vectors of sums do not.
 * - A float sum loses accuracy as it grows. So a lane takes only DEPTH terms; then the lanes are
 *   added pairwise, and that block's sum joins a total in double. The error does not grow with n.
 * - i32 stays in 32-bit lanes, twice as many as 64-bit ones would be. Beside the sum, which wraps,
 *   goes that of the terms' upper halves, which tells how often it did. */
#include "../common/shares.h"
#include "../common/vectors.h"

enum { DEPTH = 32, STEP = ACCUMULATORS * WIDTH, BLOCK = DEPTH * STEP };

#if DTYPE_I32
typedef long wide;
#else
typedef double wide;
#endif

struct sums {
    vector whole, upper;
};

static INLINED void add_terms(struct sums *sums, vector terms)
{
    sums->whole += terms;
#if DTYPE_I32
    sums->upper += (vector)((int_vector)terms >> 16);
#endif
}

static INLINED wide total_of(struct sums sums)
{
#if DTYPE_I32
    /* The lower halves of up to 2^16 terms add up to less than 2^32. */
    unsigned upper = sum_of_lanes(sums.upper), lower = sum_of_lanes(sums.whole) - (upper << 16);
    return (int)upper * 65536L + lower;
#else
    return sum_of_lanes(sums.whole);
#endif
}

/* Sums n elements, which must be whole vectors and no more than a BLOCK. */
static INLINED wide sum_block(long n, const T *x, long distance)
{
    struct sums sums[ACCUMULATORS], rest = {0};
    UNROLLED
    for (int v = 0; v < ACCUMULATORS; v++)
        sums[v] = rest;
    long i = 0;
    for (; i + STEP <= n; i += STEP) {
        prefetch_ahead(x + i, STEP, distance);
        UNROLLED
        for (long v = 0; v < ACCUMULATORS; v++)
            add_terms(&sums[v], load(x + i + v * WIDTH));
    }
    for (; i < n; i += WIDTH)
        add_terms(&rest, load(x + i));
    UNROLLED
    for (int v = 0; v < ACCUMULATORS; v++) {
        rest.whole += sums[v].whole;
        rest.upper += sums[v].upper;
    }
    return total_of(rest);
}

SEPARATE static wide sum_run(long n, const T *x)
{
    /* The elements before the first cache line are taken singly, as a load across two lines
     * costs as much as two loads. */
    long first = min_long(n, before_line(x)), end = n - (n - first) % WIDTH, distance = PREFETCH;
    wide total = 0;
    for (long i = 0; i < first; i++)
        total += x[i];
    for (long i = first; i < end; i += BLOCK)
        total += sum_block(min_long(BLOCK, end - i), x + i, distance);
    for (long i = end; i < n; i++)
        total += x[i];
    return total;
}

void kernel(long n, const T *x, SUM *sum, void *work)
{
    (void)work;
    if (THREADS == 1) {
        *sum = (SUM)sum_run(n, x);
        return;
    }
    wide total = 0;
#pragma omp parallel for schedule(static) reduction(+ : total)
    for (long index = 0; index < THREADS; index++) {
        struct span run = share_of(n, LINE, index, THREADS);
        total += sum_run(run.length, x + run.first);
    }
    *sum = (SUM)total;
}
