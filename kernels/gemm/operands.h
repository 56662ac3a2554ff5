/* How gemm's operands are stored: row-major, and transposed where an option says so. */
#pragma once

#include "../common/numbers.h"
#include "../common/zero_alpha.h"

/* The offset of A[i][p], and of B[p][j]. */
static inline long a_offset(long i, long p, long lda)
{
    return TRANS_A ? p * lda + i : i * lda + p;
}

static inline long b_offset(long p, long j, long ldb)
{
    return TRANS_B ? j * ldb + p : p * ldb + j;
}
