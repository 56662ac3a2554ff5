/* How gemm's operands are stored: row-major, and transposed where an option says so. */
#pragma once

#include "../common/numbers.h"

/* The offset of A[i][p], and of B[p][j]. */
static inline long a_offset(long i, long p, long lda)
{
    return TRANS_A ? p * lda + i : i * lda + p;
}

static inline long b_offset(long p, long j, long ldb)
{
    return TRANS_B ? j * ldb + p : p * ldb + j;
}

/* A product, or a part of one. */
struct product {
    long m, n, k;
    T alpha, beta;
    const T *a, *b;
    T *c;
    long lda, ldb, ldc;
};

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
