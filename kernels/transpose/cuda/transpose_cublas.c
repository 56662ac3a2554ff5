/* cuBLAS's geam, as B = 1 A' + 0 B, which does not read B. */
#include "../../common/cublas_handle.h"

void kernel(long m, long n, const T *a, long lda, T *b, long ldb, void *work, void *stream)
{
    const T one = 1, zero = 0;
    cublasStatus_t status = set_up(stream, work);
    report(status ? status
                  : ROUTINE(geam)(handle, CUBLAS_OP_T, CUBLAS_OP_N, (int)m, (int)n, &one, a,
                                  (int)lda, &zero, b, (int)ldb, b, (int)ldb));
}
