/* cuBLAS's axpy works only in place, so this is geam. */
#include "../../common/cublas_geam.h"

void kernel(long n, T alpha, const T *a, const T *b, T *c, void *work, void *stream)
{
    combine(n, 1, a, alpha, b, c, work, stream);
}
