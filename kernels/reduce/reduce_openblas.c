/* OpenBLAS's sum, which BLIS does not have, to compete with the other kernels. */
#include "../common/blas.h"

T CBLAS(sum)(int n, const T *x, int x_step);

void kernel(long n, const T *x, SUM *sum, void *work)
{
    (void)work;
    set_library_threads();
    *sum = CBLAS(sum)((int)n, x, 1);
}
