/* cuBLAS's scal works only in place, so this is geam. */
#include "../../common/cublas_geam.h"

void kernel(long n, T alpha, const T *a, T *b, void *work, void *stream)
{
    combine(n, alpha, a, 0, b, b, work, stream);
}
