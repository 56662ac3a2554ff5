/* The output of gemv and gevm. When y is too short to give every SM work, the grid's y splits each
 * sum into slices. These go to `work`, and a second launch adds them up in a fixed order. */
#pragma once

#include "group_sum.cuh"

struct output {
    T *y, *work;
    long length;
    T alpha, beta;

    /* With beta 0, y is not read: it may hold NaN. */
    __device__ void store_sum(long i, T sum) const
    {
        y[i] = is_zero(beta) ? times(alpha, sum) : multiply_add(beta, y[i], times(alpha, sum));
    }

    __device__ void store_slice(long i, T sum) const
    {
        if (gridDim.y == 1)
            store_sum(i, sum);
        else
            work[blockIdx.y * length + i] = sum;
    }
};

/* The second launch: it adds up the slices, with eight threads for each element of y. */
extern "C" __global__ void add_slices(long length, T alpha, T beta, T *y, T *work, long slices)
{
    constexpr int THREADS = 8;
    const long i = ((long)blockIdx.x * blockDim.x + threadIdx.x) / THREADS;
    T sum = {};
    if (i < length) {
#pragma unroll 4
        for (int s = threadIdx.x % THREADS; s < (int)slices; s += THREADS)
            sum = plus(sum, work[s * length + i]);
    }
    sum = group_sum<THREADS>(sum);
    if (i < length && threadIdx.x % THREADS == 0)
        output{y, work, length, alpha, beta}.store_sum(i, sum);
}
