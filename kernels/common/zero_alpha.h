/* As in the BLAS, a product whose alpha is 0 only scales its output. Its operands are not read, so
 * they may hold NaN or be null. */
#pragma once

#include "numbers.h"

static inline int alpha_is_zero(T alpha)
{
    return (int)__builtin_expect(number_of(alpha) == 0, 0);
}

/* C = beta C, for m rows of n elements. It is out of line, so that other calls do not pay for it.
 */
__attribute__((noinline, unused)) static void scale_output(long m, long n, T beta, T *c, long ldc)
{
    if (number_of(beta) == 1)
        return;
    for (long i = 0; i < m; i++)
        for (long j = 0; j < n; j++)
            c[i * ldc + j] = TO_T(scaled(beta, &c[i * ldc + j]));
}
