/* Calls the kernel that libxsmm generates for the shape, so that the library competes with hone's
 * kernels. */
#include "xsmm.h"

void kernel(long m, long n, long k, T alpha, const T *a, long lda, const T *b, long ldb, T beta,
            T *c, long ldc, void *work)
{
    struct product x = {m, n, k, alpha, beta, a, b, c, lda, ldb, ldc};
    (void)work;
    xsmm_multiply(xsmm_generate(&x), &x);
}
