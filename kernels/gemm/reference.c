/* What gemm computes, with no thought for speed. */
#include "fp8.h"

#include "operands.h"

void reference(long m, long n, long k, T alpha, const factor *a, long lda, const factor *b,
               long ldb, T beta, T *c, long ldc)
{
    if (alpha_is_zero(alpha)) {
        scale_output(m, n, beta, c, ldc);
        return;
    }
    for (long i = 0; i < m; i++) {
        for (long j = 0; j < n; j++) {
            number sum = 0;
            for (long p = 0; p < k; p++)
                sum += times(number_of(WIDEN(a[a_offset(i, p, lda)])),
                             number_of(WIDEN(b[b_offset(p, j, ldb)])));
            update(&c[i * ldc + j], alpha, sum, beta);
        }
    }
}

#if DTYPE_FP8
#pragma pop_macro("T")
#endif
