/* For a kernel that calls a BLAS, and then goes over y once more.
 *
 * Provides finish_in_parallel. */
#pragma once

#include "weights.h"

#ifndef VECTOR_BYTES
#define VECTOR_BYTES __BIGGEST_ALIGNMENT__
#endif
#include "../common/blas.h"
#include "epilogue.h"

/* The threads are the library's, where that uses OpenMP. A small y does not repay them. */
static inline void finish_in_parallel(long m, long n, const float *bias, float *y)
{
#pragma omp parallel for schedule(static) if (m > 1 && m * n > 1 << 14)
    for (long i = 0; i < m; i++)
        finish_rows(y + i * n, n, 1, 0, n, 0, bias);
}
