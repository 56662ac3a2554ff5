/* cuBLAS's gemv on a row-major matrix of m rows and n columns. */
#pragma once

#include "cublas_handle.h"

static inline void multiply(cublasOperation_t operation, long m, long n, T alpha, const T *a,
                            long lda, const T *x, T beta, T *y, void *work, void *stream)
{
    _Alignas(element) T scales[] = {alpha, beta};
    const element *scale = (const element *)scales;
    cublasStatus_t status = set_up(stream, work);
    report(status ? status
                  : ROUTINE(gemv)(handle, operation, (int)n, (int)m, &scale[0], (const element *)a,
                                  (int)lda, (const element *)x, 1, &scale[1], (element *)y, 1));
}
