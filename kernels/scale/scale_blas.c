/* A library's axpby with beta 0, to compete with the other kernels. Its scal works only in place.
 */
#include "../common/blas.h"

void kernel(long n, T alpha, const T *a, T *b, void *work)
{
    (void)work;
    set_library_threads();
    CBLAS(axpby)((int)n, alpha, a, 1, 0, b, 1);
}
