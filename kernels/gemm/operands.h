/* Where the elements of gemm's operands lie. A is m by k and B is k by n. Both are row-major,
 * and either may be stored as its transpose.
 *
 * Needs:
 *   TRANS_A, TRANS_B  1 if that operand is stored transposed, else 0.
 * Provides a_offset and b_offset. */
#pragma once

#include "../common/numbers.h"
#include "../common/zero_alpha.h"

/* These give the offsets, in elements, of A[i][p] and of B[p][j]. */
static inline long a_offset(long i, long p, long lda)
{
    return TRANS_A ? p * lda + i : i * lda + p;
}

static inline long b_offset(long p, long j, long ldb)
{
    return TRANS_B ? j * ldb + p : p * ldb + j;
}
