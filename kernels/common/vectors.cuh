/* Loads and stores of VECTOR_BYTES along a row, for CUDA. With ALIGNED, which the caller must
 * have checked with has_runs, a vector is one access. Otherwise it is moved an element at a
 * time. Past the row's end, loads give zeros and stores do nothing. */
#pragma once

#include "runs.cuh"

constexpr int WIDTH = VECTOR_BYTES / sizeof(T);
typedef run<T, WIDTH> vector;

template <bool ALIGNED>
__device__ __forceinline__ vector load_vector(const T *row, long j, long length)
{
    vector loaded = {};
    if (ALIGNED && j < length)
        loaded = *(const vector *)(row + j);
#pragma unroll
    for (int e = 0; e < WIDTH; e++)
        if (!ALIGNED && j + e < length)
            loaded.at[e] = row[j + e];
    return loaded;
}

template <bool ALIGNED>
__device__ __forceinline__ void store_vector(T *row, long j, long length, vector values)
{
    if (ALIGNED && j < length)
        *(vector *)(row + j) = values;
#pragma unroll
    for (int e = 0; e < WIDTH; e++)
        if (!ALIGNED && j + e < length)
            row[j + e] = values.at[e];
}
