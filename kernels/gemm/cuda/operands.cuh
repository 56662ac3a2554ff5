/* How the CUDA kernels see gemm's matrices. */
#pragma once

/* What products are added up in. */
#if DTYPE_BYTES == 8
typedef double sum_t;
#else
typedef float sum_t;
#endif

enum : int {
    WARP = 32,
    VECTOR = 16 / sizeof(T), /* elements in the widest access */
};

__host__ __device__ constexpr int lesser(int a, int b)
{
    return a < b ? a : b;
}

__device__ inline unsigned ceil_div(long a, unsigned b)
{
    return ((unsigned)a + b - 1) / b; /* a dim is below 2^31 */
}

/* Neighbouring elements that move in one access. */
template <class V, int COUNT> struct alignas(lesser(COUNT * sizeof(V), 16)) run {
    V at[COUNT];
};

/* Whether rows of this length divide into runs that are all aligned. */
template <int COUNT, class V> __device__ bool has_runs(const V *data, long stride, long length)
{
    return (size_t)data % alignof(run<V, COUNT>) == 0 && (stride | length) % COUNT == 0;
}

/* A and B are handled alike. Each is indexed by x, which is C's row or column, and by p, which runs
 * along k. They differ in which of the two is contiguous. */
template <bool IS_ALONG_K> struct operand {
    static constexpr bool ALONG_K = IS_ALONG_K;
    const T *data;
    long stride, width, k;

    __device__ const T *address(long x, long p) const
    {
        return data + (ALONG_K ? x * stride + p : p * stride + x);
    }

    /* Zeros past the edges let a whole tile be multiplied. */
    __device__ T at(long x, long p) const
    {
        return x < width && p < k ? *address(x, p) : T(0);
    }

    __device__ bool has_vectors() const
    {
        return has_runs<VECTOR>(data, stride, ALONG_K ? k : width);
    }
};

typedef operand<!TRANS_A> a_operand;
typedef operand<TRANS_B != 0> b_operand;

/* C, or a matrix of partial sums. With beta 0 it is not read: it may hold NaN. */
template <class V> struct output {
    V *data;
    long stride, m, n;
    sum_t alpha, beta;

    /* j is a multiple of COUNT. */
    template <int COUNT> __device__ void store(long i, long j, run<sum_t, COUNT> sums) const
    {
        if (COUNT > 1 && !has_runs<COUNT>(data, stride, n))
            return store_singly(*this, i, j, sums);
        if (i >= m || j >= n)
            return;
        run<V, COUNT> *c = (run<V, COUNT> *)(data + i * stride + j), values = {};
        if (beta != 0)
            values = *c;
#pragma unroll
        for (int e = 0; e < COUNT; e++)
            values.at[e] = V(alpha * sums.at[e] + beta * sum_t(values.at[e]));
        *c = values;
    }

    __device__ void store(long i, long j, sum_t sum) const
    {
        store(i, j, run<sum_t, 1>{sum});
    }

    /* Out of line, or it would be most of a large tile's code and of its time to compile. */
    template <int COUNT>
    __device__ __noinline__ static void store_singly(output to, long i, long j,
                                                     run<sum_t, COUNT> sums)
    {
#pragma unroll
        for (int e = 0; e < COUNT; e++)
            to.store(i, j + e, sums.at[e]);
    }
};

struct corner {
    long i, j;
};

/* Of this block's tile of C. Tiles are numbered along the grid's x, as y and z end at 65535. */
__device__ inline corner tile_corner(long n, unsigned height, unsigned width)
{
    unsigned across = ceil_div(n, width);
    return {(long)(blockIdx.x / across) * height, (long)(blockIdx.x % across) * width};
}
