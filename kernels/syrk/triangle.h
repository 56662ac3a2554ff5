/* syrk as a gemm whose B is A again, the other way round, and of whose C only a triangle is wanted.
 *
 * Needs TRANS_A and UPPER.
 * Provides TRANS_B, the columns of each row of the triangle, and scale_triangle. */
#pragma once

#define TRANS_B (!TRANS_A)
#include "../gemm/operands.h"

static inline long first_column(long i)
{
    return UPPER ? i : 0;
}

static inline long end_column(long i, long n)
{
    return UPPER ? n : i + 1;
}

static inline void scale_triangle(long n, T beta, T *c, long ldc)
{
    for (long i = 0; i < n; i++)
        scale_output(1, end_column(i, n) - first_column(i), beta, c + i * ldc + first_column(i),
                     ldc);
}
