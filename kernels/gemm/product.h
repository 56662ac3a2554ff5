/* The arguments of a product, or of a part of one. */
#pragma once

#include "operands.h"

struct product {
    long m, n, k;
    T alpha, beta;
    const T *a, *b;
    T *c;
    long lda, ldb, ldc;
};

/* Equal blocks of about `limit` or less, so that the last is not a sliver. */
static inline long block_size(long length, long limit, long unit)
{
    return round_up(length <= limit ? length : ceil_div(length, ceil_div(length, limit)), unit);
}

/* The part from C[i][j] and term p on, and at most m by n by k in size. */
static inline struct product part_of(struct product x, long i, long j, long p, long m, long n,
                                     long k)
{
    x.m = lesser(m, x.m - i);
    x.n = lesser(n, x.n - j);
    x.k = lesser(k, x.k - p);
    x.a += a_offset(i, p, x.lda);
    x.b += b_offset(p, j, x.ldb);
    x.c += i * x.ldc + j;
    return x;
}
