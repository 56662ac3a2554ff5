/* A library's copy, to compete with the other kernels. */
#include "../common/blas.h"

void kernel(long n, const T *a, T *b, void *work)
{
    (void)work;
    set_library_threads();
    CBLAS(copy)((int)n, a, 1, b, 1);
}
