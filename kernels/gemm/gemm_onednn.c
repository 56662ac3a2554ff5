/* Calls oneDNN's sgemm, so that the library competes with hone's kernels. It takes OpenMP's
 * threads. */
#include "../common/zero_alpha.h"

int dnnl_sgemm(char trans_a, char trans_b, long m, long n, long k, float alpha, const float *a,
               long lda, const float *b, long ldb, float beta, float *c, long ldc);

void kernel(long m, long n, long k, T alpha, const T *a, long lda, const T *b, long ldb, T beta,
            T *c, long ldc, void *work)
{
    (void)work;
    if (alpha_is_zero(alpha))
        scale_output(m, n, beta, c, ldc);
    else
        dnnl_sgemm(TRANS_A ? 'T' : 'N', TRANS_B ? 'T' : 'N', m, n, k, alpha, a, lda, b, ldb, beta,
                   c, ldc);
}
