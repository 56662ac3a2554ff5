/* geam, cuBLAS's one routine that writes a sum of scaled operands to a third. */
#pragma once

#include "cublas_handle.h"

static inline cublasStatus_t combine_matrices(long rows, long columns, T alpha, const T *a, T beta,
                                              const T *b, T *c)
{
    return ROUTINE(geam)(handle, CUBLAS_OP_N, CUBLAS_OP_N, (int)rows, (int)columns, &alpha, a,
                         (int)rows, &beta, b, (int)rows, c, (int)rows);
}

/* c = alpha a + beta b. With beta 0, b is not read. geam is made for matrices, and one column would
 * leave most of each tile's threads idle. So the vectors are folded into nearly square matrices,
 * and a second call takes any part of a column that is left. */
static inline void combine(long n, T alpha, const T *a, T beta, const T *b, T *c, void *work,
                           void *stream)
{
    long rows = 1;
    while (rows * rows < n)
        rows *= 2;
    long columns = n / rows, folded = rows * columns;
    cublasStatus_t status = set_up(stream, work);
    if (!status && columns > 0)
        status = combine_matrices(rows, columns, alpha, a, beta, b, c);
    if (!status && folded < n)
        status = combine_matrices(n - folded, 1, alpha, a + folded, beta, b + folded, c + folded);
    report(status);
}
