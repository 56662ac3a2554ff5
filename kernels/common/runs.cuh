/* Neighbouring elements that a CUDA thread moves in one access, of up to 16 bytes. */
#pragma once

enum : int { WARP = 32 };

__host__ __device__ constexpr int lesser(int a, int b)
{
    return a < b ? a : b;
}

__device__ inline unsigned ceil_div(long a, unsigned b)
{
    return ((unsigned)a + b - 1) / b; /* a dim is below 2^31 */
}

template <class V, int COUNT> struct alignas(lesser(COUNT * sizeof(V), 16)) run {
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

/* Of this block's tile in a matrix n wide. Tiles are numbered along the grid's x, as y and z end at
 * 65535. */
__device__ inline corner tile_corner(long n, unsigned height, unsigned width)
{
    unsigned across = ceil_div(n, width);
    return {(long)(blockIdx.x / across) * height, (long)(blockIdx.x % across) * width};
}
