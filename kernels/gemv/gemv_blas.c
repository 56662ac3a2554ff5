/* A library's gemv, as a rival. */
#include "../common/blas.h"

void kernel(long m, long n, T alpha, const T *a, long lda, const T *x, T beta, T *y, void *work)
{
    (void)work;
    set_library_threads();
    CBLAS(gemv)
    (ROW_MAJOR, AS_STORED, (int)m, (int)n, SCALAR(alpha), a, (int)lda, x, 1, SCALAR(beta), y, 1);
}
