/* A thread takes ROWS cells of one column, which share their upper and lower neighbours. */
#include "diffuse.h"

__global__ void diffuse(long w, long h, T rate, const T *__restrict__ now, T *__restrict__ next)
{
    long x = (long)blockIdx.x * blockDim.x + threadIdx.x;
    long top = ((long)blockIdx.y * blockDim.y + threadIdx.y) * ROWS;
    if (x < 1 || x >= w - 1)
        return;
#pragma unroll
    for (long y = top; y < top + ROWS; y++)
        if (y >= 1 && y < h - 1)
            next[y * w + x] = DIFFUSED(&now[y * w + x], w, rate);
}
