/* What gemm_batched computes, with no thought for speed. */
#include "../gemm/operands.h"

void reference(long batch, long m, long n, long k, T alpha, const T *a, long lda, long stride_a,
               const T *b, long ldb, long stride_b, T beta, T *c, long ldc, long stride_c)
{
    for (long index = 0; index < batch; index++, a += stride_a, b += stride_b, c += stride_c) {
        for (long i = 0; i < m; i++) {
            for (long j = 0; j < n; j++) {
                number sum = 0;
                for (long p = 0; !alpha_is_zero(alpha) && p < k; p++)
                    sum +=
                        times(number_of(a[a_offset(i, p, lda)]), number_of(b[b_offset(p, j, ldb)]));
                update(&c[i * ldc + j], alpha, sum, beta);
            }
        }
    }
}
