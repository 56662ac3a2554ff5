/* How gemm's operands are stored: row-major, and transposed where an option says so. */
#ifndef GEMM_OPERANDS_H
#define GEMM_OPERANDS_H

/* The offset of A[i][p], and of B[p][j]. */
static inline long a_offset(long i, long p, long lda)
{
    return TRANS_A ? p * lda + i : i * lda + p;
}

static inline long b_offset(long p, long j, long ldb)
{
    return TRANS_B ? j * ldb + p : p * ldb + j;
}

/* With beta 0, C is not read: it may hold NaN. */
static inline T scaled(T beta, const T *c)
{
    return beta == 0 ? 0 : beta * *c;
}

static inline long lesser(long a, long b)
{
    return a < b ? a : b;
}

#endif
