/* Which part of a gemm a block computes: blockIdx.x picks a tile of C, and blockIdx.y a slice of
 * k.
 *
 * Needs the macros of operands.cuh, and:
 *   BLOCK_M, BLOCK_N  The rows and columns of a block's tile of C.
 *   BLOCK_K           A slice of k is a multiple of this many terms.
 * Provides swizzled_corner and slice_of. If k is split, blocks store to partial_sums, for which
 * `work` must hold an m by n matrix for each slice, and the kernel add_slices must be launched
 * next. */
#pragma once

#include "operands.cuh"

/* Block swizzle. Tiles are taken down a band of `band_rows` before moving right, so the blocks that
 * run together cover a squarish patch of C and find each other's operands in L2. */
__device__ inline corner swizzled_corner(long m, long n, unsigned band_rows)
{
    unsigned down = ceil_div(m, BLOCK_M), across = ceil_div(n, BLOCK_N);
    unsigned band_tiles = min(band_rows, down) * across;
    unsigned first_row = blockIdx.x / band_tiles * band_rows, within = blockIdx.x % band_tiles;
    unsigned rows = min(band_rows, down - first_row);
    return {(long)(first_row + within % rows) * BLOCK_M, (long)(within / rows) * BLOCK_N};
}

/* Split-k. When C has too few tiles to fill the GPU, several blocks share each, and a second
 * kernel adds up their sums in a fixed order. */
struct slice {
    long first;
    int length; /* 0 or less if the earlier slices have taken all of k. */
};

__device__ inline slice slice_of(long k)
{
    long each = (long)ceil_div(ceil_div(k, BLOCK_K), gridDim.y) * BLOCK_K;
    return {blockIdx.y * each, (int)min(each, k - blockIdx.y * each)};
}

__device__ inline bool k_is_split()
{
    return gridDim.y > 1;
}

__device__ inline output<sum_t> partial_sums(sum_t *work, long m, long n)
{
    return {work + blockIdx.y * m * n, n, m, n, sum_t{1}, sum_t{0}};
}

extern "C" __global__ void add_slices(long m, long n, T alpha, T beta, T *c, long ldc,
                                      const sum_t *__restrict__ work, long slices)
{
    const corner piece = tile_corner(n, blockDim.y, blockDim.x);
    const long i = piece.i + threadIdx.y, j = piece.j + threadIdx.x;
    if (i >= m || j >= n)
        return;
    sum_t sum = {};
#pragma unroll 8
    for (int s = 0; s < (int)slices; s++)
        sum = plus(sum, work[(s * m + i) * n + j]);
    output<T>{c, ldc, m, n, sum_t(alpha), sum_t(beta)}.store(i, j, sum);
}
