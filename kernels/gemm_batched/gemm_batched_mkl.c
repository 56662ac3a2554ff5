/* Calls MKL's batched gemm, so that the library competes with hone's kernels. */
#include "../common/blas.h"
#include "../common/zero_alpha.h"

void CBLAS(gemm_batch_strided)(int order, int trans_a, int trans_b, int m, int n, int k,
                               scalar alpha, const T *a, int lda, int stride_a, const T *b, int ldb,
                               int stride_b, scalar beta, T *c, int ldc, int stride_c, int batch);

void kernel(long batch, long m, long n, long k, T alpha, const T *a, long lda, long stride_a,
            const T *b, long ldb, long stride_b, T beta, T *c, long ldc, long stride_c, void *work)
{
    (void)work;
    if (alpha_is_zero(alpha)) {
        for (long index = 0; index < batch; index++)
            scale_output(m, n, beta, c + index * stride_c, ldc);
        return;
    }
    CBLAS(gemm_batch_strided)
    (ROW_MAJOR, TRANS_A ? TRANSPOSED : AS_STORED, TRANS_B ? TRANSPOSED : AS_STORED, (int)m, (int)n,
     (int)k, SCALAR(alpha), a, (int)lda, (int)stride_a, b, (int)ldb, (int)stride_b, SCALAR(beta), c,
     (int)ldc, (int)stride_c, (int)batch);
}
