/* cuBLAS's copy. */
#include "../../common/cublas_handle.h"

void kernel(long n, const T *a, T *b, void *work, void *stream)
{
    cublasStatus_t status = set_up(stream, work);
    report(status ? status : ROUTINE(copy)(handle, (int)n, a, 1, b, 1));
}
