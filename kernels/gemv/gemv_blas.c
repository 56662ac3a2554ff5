/* A library's gemv, to compete with the other kernels. */
#include "../common/blas.h"
#include "../common/zero_alpha.h"

void kernel(long m, long n, T alpha, const T *a, long lda, const T *x, T beta, T *y, void *work)
{
    (void)work;
    if (alpha_is_zero(alpha)) {
        scale_output(1, m, beta, y, m);
        return;
    }
    set_library_threads();
    CBLAS(gemv)
    (ROW_MAJOR, AS_STORED, (int)m, (int)n, SCALAR(alpha), a, (int)lda, x, 1, SCALAR(beta), y, 1);
}
