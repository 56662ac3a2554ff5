/* Calls the gemm of OpenBLAS, BLIS or MKL, so that the library competes with hone's kernels. */
#include "../common/blas.h"
#include "../common/zero_alpha.h"

void kernel(long m, long n, long k, T alpha, const T *a, long lda, const T *b, long ldb, T beta,
            T *c, long ldc, void *work)
{
    (void)work;
    if (alpha_is_zero(alpha)) {
        scale_output(m, n, beta, c, ldc);
        return;
    }
    set_library_threads();
    CBLAS(gemm)
    (ROW_MAJOR, TRANS_A ? TRANSPOSED : AS_STORED, TRANS_B ? TRANSPOSED : AS_STORED, (int)m, (int)n,
     (int)k, SCALAR(alpha), a, (int)lda, b, (int)ldb, SCALAR(beta), c, (int)ldc);
}
