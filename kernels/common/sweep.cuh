/* How a grid of any size passes over n elements. They are cut into tiles in which each of a block's
 * threads has ITEMS vectors, and the blocks take the tiles in turn. A whole tile needs no bounds
 * checks, so all of a thread's loads can be under way at once. */
#pragma once

#include "vectors.cuh"

/* The elements in a thread's share of a tile, and in the whole tile. */
constexpr int SHARE = ITEMS * WIDTH, TILE = BLOCK * SHARE;

/* A thread's share of a tile, as runs of COUNT. Its neighbours have the runs in between, so a
 * warp's accesses are contiguous. */
template <int COUNT> struct share {
    static constexpr int RUNS = SHARE / COUNT;
    run<T, COUNT> runs[RUNS];

    __device__ __forceinline__ static share load(const T *tile)
    {
        share loaded;
#pragma unroll
        for (int r = 0; r < RUNS; r++)
            loaded.runs[r] = ((const run<T, COUNT> *)tile + threadIdx.x)[r * BLOCK];
        return loaded;
    }

    __device__ __forceinline__ void store(T *tile) const
    {
#pragma unroll
        for (int r = 0; r < RUNS; r++)
            ((run<T, COUNT> *)tile + threadIdx.x)[r * BLOCK] = runs[r];
    }

    __device__ __forceinline__ T &operator[](int e)
    {
        return runs[e / COUNT].at[e % COUNT];
    }
};

__device__ inline bool starts_aligned(const T *data)
{
    return has_runs<WIDTH>(data, 0, 0);
}

/* Calls `visit` with the first index of each of this block's whole tiles. */
template <class Visit> __device__ __forceinline__ void for_tiles(long n, Visit visit)
{
#pragma unroll 1
    for (long first = (long)blockIdx.x * TILE; first + TILE <= n; first += (long)gridDim.x * TILE)
        visit(first);
}

/* Calls `visit` with each of this thread's indices after the last whole tile. */
template <class Visit> __device__ __forceinline__ void for_rest(long n, Visit visit)
{
    const long threads = (long)gridDim.x * BLOCK, thread = (long)blockIdx.x * BLOCK + threadIdx.x;
#pragma unroll 1
    for (long i = n - n % TILE + thread; i < n; i += threads)
        visit(i);
}
