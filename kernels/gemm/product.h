/* The arguments of C = alpha A B + beta C as one value, which can stand for a whole gemm or for
 * any block of one.
 *
 * Needs the macros of operands.h, and whichever of SHAPE_M, SHAPE_N and SHAPE_K the build has.
 * SPLIT_K and its like are defined here.
 * Provides struct product, with_fixed_dims, part_of to cut a block out of one, and block_size to
 * choose where. */
#pragma once

#include "operands.h"

/* The knob `split` is a sum of these: the dims that threads may cut. */
enum { SPLIT_M = 1, SPLIT_N = 2, SPLIT_K = 4 };

struct product {
    long m, n, k;
    T alpha, beta;
    const T *a, *b;
    T *c;
    long lda, ldb, ldc;
};

/* Returns x with constants for the dims that the build is for. */
static inline struct product with_fixed_dims(struct product x)
{
#ifdef SHAPE_M
    x.m = SHAPE_M;
#endif
#ifdef SHAPE_N
    x.n = SHAPE_N;
#endif
#ifdef SHAPE_K
    x.k = SHAPE_K;
#endif
    return x;
}

/* Returns a block size that cuts `length` into equal blocks of about `limit` or less, so that
 * the last is not a sliver. It is a multiple of `unit`. */
static inline long block_size(long length, long limit, long unit)
{
    return round_up(length <= limit ? length : ceil_div(length, ceil_div(length, limit)), unit);
}

/* Returns the part of x that starts at C[i][j] and at term p of the sums. It is m by n by k, or
 * less at the edges of x. */
static inline struct product part_of(struct product x, long i, long j, long p, long m, long n,
                                     long k)
{
    x.m = min_long(m, x.m - i);
    x.n = min_long(n, x.n - j);
    x.k = min_long(k, x.k - p);
    x.a += a_offset(i, p, x.lda);
    x.b += b_offset(p, j, x.ldb);
    x.c += i * x.ldc + j;
    return x;
}
