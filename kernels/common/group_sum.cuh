/* Adds up a value across neighbouring threads, always in the same order. */
#pragma once

#include "numbers.cuh"
#include "runs.cuh"

template <class V> __device__ __forceinline__ V from_partner(V value, int distance)
{
    return __shfl_xor_sync(~0U, value, distance);
}

#if DTYPE_C64 || DTYPE_C128
__device__ __forceinline__ T from_partner(T value, int distance)
{
    return {from_partner(value.x, distance), from_partner(value.y, distance)};
}
#endif

/* The first of every THREADS threads, a power of two, gets their sum. Within a warp it passes
 * through no memory. The whole block must call this, and only once. */
template <int THREADS, class V> __device__ __forceinline__ V group_sum(V value)
{
#pragma unroll
    for (int distance = constexpr_min(THREADS, WARP) / 2; distance > 0; distance /= 2)
        value = plus(value, from_partner(value, distance));
    if constexpr (THREADS > WARP) {
        __shared__ V warp_sums[WARP];
        const unsigned warp = threadIdx.x / WARP, lane = threadIdx.x % WARP;
        constexpr int WARPS = THREADS / WARP;
        if (lane == 0)
            warp_sums[warp] = value;
        __syncthreads();
        if (warp % WARPS == 0)
            value = group_sum<WARPS>(warp_sums[warp + lane % WARPS]);
    }
    return value;
}
