/* Calls the syrk of OpenBLAS, BLIS or MKL, so that the library competes with hone's kernel. */
#include "../common/blas.h"
#include "triangle.h"

void kernel(long n, long k, T alpha, const T *a, long lda, T beta, T *c, long ldc, void *work)
{
    (void)work;
    if (alpha_is_zero(alpha)) {
        scale_triangle(n, beta, c, ldc);
        return;
    }
    set_library_threads();
    CBLAS(syrk)
    (ROW_MAJOR, UPPER ? UPPER_TRIANGLE : LOWER_TRIANGLE, TRANS_A ? TRANSPOSED : AS_STORED, (int)n,
     (int)k, SCALAR(alpha), a, (int)lda, SCALAR(beta), c, (int)ldc);
}
