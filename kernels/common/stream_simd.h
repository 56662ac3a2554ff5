/* copy, scale, add and triad at the speed of the memory that holds their arrays.
 *
 * - An ordinary store first reads the line that it overwrites, which is a third of copy's traffic.
 *   NONTEMPORAL stores do not, but they leave nothing in the caches, so they pay only beyond them.
 * - The output is written in whole, aligned lines, UNROLL vectors at a time, and the inputs are
 *   asked for PREFETCH bytes ahead.
 * - Each thread has one run of the arrays, the same at every call, so it stays in that core's
 *   cache.
 *
 * The including file defines INPUTS, 1 or 2, and FORMULA(alpha, a, b) for numbers and vectors
 * alike.
 */
#pragma once

#include "shares.h"
#include "vectors.h"

static INLINED void stream_elements(long from, long to, number alpha, const T *a, const T *b,
                                    T *out)
{
    (void)alpha, (void)b; /* Not every FORMULA uses these. */
    for (long i = from; i < to; i++)
        out[i] = TO_T(FORMULA(alpha, number_of(a[i]), number_of(b[i])));
}

static INLINED void stream_vectors(int count, number alpha, const T *a, const T *b, T *out)
{
    (void)alpha, (void)b;
    vector results[UNROLL];
    UNROLLED
    for (long v = 0; v < count; v++)
        results[v] = FORMULA(alpha, load(a + v * WIDTH), load(b + v * WIDTH));
    UNROLLED
    for (long v = 0; v < count; v++)
        store_either_way(out + v * WIDTH, results[v], NONTEMPORAL);
}

SEPARATE static void stream_run(long n, number alpha, const T *a, const T *b, T *out)
{
    enum { STEP = UNROLL * WIDTH };
    long i = min_long(n, before_line(out)), distance = PREFETCH;
    /* If GCC knows the distance, it gives each array a pointer of its own, so the distance is
     * hidden. */
    if (distance)
        __asm__("" : "+r"(distance));
    stream_elements(0, i, alpha, a, b, out);
    for (; i + STEP <= n; i += STEP) {
        prefetch_ahead(a + i, STEP, distance);
        if (INPUTS == 2)
            prefetch_ahead(b + i, STEP, distance);
        stream_vectors(UNROLL, alpha, a + i, b + i, out + i);
    }
    for (; i + WIDTH <= n; i += WIDTH)
        stream_vectors(1, alpha, a + i, b + i, out + i);
    stream_elements(i, n, alpha, a, b, out);
    if (NONTEMPORAL)
        drain_stores();
}

/* Computes out = FORMULA(alpha, a, b) on THREADS threads. An op with one input passes it as both
 * a and b. */
static inline void stream_all(long n, number alpha, const T *a, const T *b, T *out)
{
    /* Even a parallel region of one thread costs a third of a microsecond. */
    if (THREADS == 1) {
        stream_run(n, alpha, a, b, out);
        return;
    }
#pragma omp parallel for schedule(static)
    for (long index = 0; index < THREADS; index++) {
        struct span run = share_of(n, LINE, index, THREADS);
        stream_run(run.length, alpha, a + run.first, b + run.first, out + run.first);
    }
}
