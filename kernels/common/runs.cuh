/* A run is a few neighbouring elements that a CUDA thread moves in one access, of up to 16
 * bytes. This also has the index arithmetic that the CUDA kernels share. */
#pragma once

enum : int { WARP = 32 };

/* CUDA's own min cannot be used in a constant expression. */
__host__ __device__ constexpr int constexpr_min(int a, int b)
{
    return a < b ? a : b;
}

__device__ inline unsigned ceil_div(long a, unsigned b)
{
    return ((unsigned)a + b - 1) / b; /* A dim is below 2^31, so 32 bits are enough. */
}

template <class V, int COUNT> struct alignas(constexpr_min(COUNT * sizeof(V), 16)) run {
    V at[COUNT];
};

/* Whether rows of this length divide into runs that are all aligned. */
template <int COUNT, class V> __device__ bool has_runs(const V *data, long stride, long length)
{
    return (size_t)data % alignof(run<V, COUNT>) == 0 && (stride | length) % COUNT == 0;
}

struct corner {
    long i, j;
};

/* Returns the first row and column of this block's tile, in a matrix n wide. Tiles are numbered
 * along the grid's x, as y and z end at 65535. */
__device__ inline corner tile_corner(long n, unsigned height, unsigned width)
{
    unsigned across = ceil_div(n, width);
    return {(long)(blockIdx.x / across) * height, (long)(blockIdx.x % across) * width};
}
