/* linear as a program with only a BLAS would do it. One row is a gemv. */
#include "second_pass.h"

void kernel(long m, long n, long k, const float *x, const float *w, const float *scale,
            const float *bias, float *y, void *work)
{
    (void)scale, (void)work;
    set_library_threads();
    if (m == 1)
        cblas_sgemv(ROW_MAJOR, AS_STORED, (int)n, (int)k, 1, w, (int)k, x, 1, 0, y, 1);
    else
        cblas_sgemm(ROW_MAJOR, AS_STORED, TRANSPOSED, (int)m, (int)n, (int)k, 1, x, (int)k, w,
                    (int)k, 0, y, (int)n);
    finish_in_parallel(m, n, bias, y);
}
