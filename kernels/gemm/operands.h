/* How gemm's operands are stored: row-major, and transposed where an option says so. */
#ifndef GEMM_OPERANDS_H
#define GEMM_OPERANDS_H

/* What sums are kept in: T, but float for the types of two bytes. */
typedef __typeof__(FROM_T((T){0})) real;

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
static inline real scaled(T beta, const T *c)
{
    return FROM_T(beta) == 0 ? 0 : FROM_T(beta) * FROM_T(*c);
}

static inline long lesser(long a, long b)
{
    return a < b ? a : b;
}

#endif
