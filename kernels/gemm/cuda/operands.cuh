/* How the CUDA gemms read A and B, and write C.
 *
 * Needs:
 *   TRANS_A, TRANS_B  1 if that operand is stored transposed, else 0.
 * Provides a_operand and b_operand, which read zeros past a matrix's edges, and output, whose
 * store computes C = alpha sums + beta C and skips what lies past the edges. */
#pragma once

#include "../../common/numbers.cuh"
#include "../../common/runs.cuh"

enum : int { VECTOR = 16 / sizeof(T) }; /* The elements in the widest access. */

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

    /* Returns 0 past the edges, so that a whole tile can always be multiplied. */
    __device__ T at(long x, long p) const
    {
        return x < width && p < k ? *address(x, p) : T();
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

    /* Stores COUNT neighbouring elements from [i][j] on. j must be a multiple of COUNT. */
    template <int COUNT> __device__ void store(long i, long j, run<sum_t, COUNT> sums) const
    {
        if (COUNT > 1 && !has_runs<COUNT>(data, stride, n))
            return store_singly(*this, i, j, sums);
        if (i >= m || j >= n)
            return;
        run<V, COUNT> *c = (run<V, COUNT> *)(data + i * stride + j), values = {};
        if (!is_zero(beta))
            values = *c;
#pragma unroll
        for (int e = 0; e < COUNT; e++)
            values.at[e] = V(multiply_add(alpha, sums.at[e], times(beta, sum_t(values.at[e]))));
        *c = values;
    }

    __device__ void store(long i, long j, sum_t sum) const
    {
        store(i, j, run<sum_t, 1>{sum});
    }

    /* The path for unaligned rows. Inlined, it would be most of a large tile's code and of its
     * time to compile. */
    template <int COUNT>
    __device__ __noinline__ static void store_singly(output to, long i, long j,
                                                     run<sum_t, COUNT> sums)
    {
#pragma unroll
        for (int e = 0; e < COUNT; e++)
            to.store(i, j + e, sums.at[e]);
    }
};
