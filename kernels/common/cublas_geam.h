/* geam, cuBLAS's one routine that writes a sum of scaled operands to a third. */
#pragma once

#include "cublas_handle.h"

/* c = alpha a + beta b, as matrices of one column. With beta 0, b is not read. */
static inline void combine(long n, T alpha, const T *a, T beta, const T *b, T *c, void *work,
                           void *stream)
{
    cublasStatus_t status = set_up(stream, work);
    report(status ? status
                  : ROUTINE(geam)(handle, CUBLAS_OP_N, CUBLAS_OP_N, (int)n, 1, &alpha, a, (int)n,
                                  &beta, b, (int)n, c, (int)n));
}
