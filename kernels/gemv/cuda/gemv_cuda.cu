/* LANES neighbouring threads share a row of A and read it in contiguous vectors, ITEMS at a time to
 * hide the wait for memory. A is read once, and x comes from the caches. Short rows want few lanes,
 * and few rows want many, or a split. */
#include "../../common/slices.cuh"
#include "../../common/vectors.cuh"

/* This thread's terms of a row times x. */
template <bool ALIGNED> __device__ __forceinline__ T dot(long n, const T *row, const T *x)
{
    constexpr int STEP = LANES * WIDTH, STRETCH = ITEMS * STEP;
    T sum = {};
#pragma unroll 1
    for (long j = (long)blockIdx.y * STRETCH + threadIdx.x % LANES * WIDTH; j < n;
         j += (long)gridDim.y * STRETCH) {
        vector from_a[ITEMS], from_x[ITEMS];
#pragma unroll
        for (int item = 0; item < ITEMS; item++) {
            from_a[item] = load_vector<ALIGNED>(row + j, item * STEP, n - j);
            from_x[item] = load_vector<ALIGNED>(x + j, item * STEP, n - j);
        }
#pragma unroll
        for (int item = 0; item < ITEMS; item++) {
#pragma unroll
            for (int e = 0; e < WIDTH; e++)
                sum = multiply_add(from_a[item].at[e], from_x[item].at[e], sum);
        }
    }
    return sum;
}

extern "C" __global__ void __launch_bounds__(BLOCK)
    gemv(long m, long n, T alpha, const T *__restrict__ a, long lda, const T *__restrict__ x,
         T beta, T *y, T *work)
{
    n = terms_to_read(n, alpha);
    const long i = (long)blockIdx.x * (BLOCK / LANES) + threadIdx.x / LANES;
    const bool aligned = has_runs<WIDTH>(a, lda, n) && has_runs<WIDTH>(x, 0, n);
    T sum = {};
    if (i < m)
        sum = aligned ? dot<true>(n, a + i * lda, x) : dot<false>(n, a + i * lda, x);
    sum = group_sum<LANES>(sum);
    if (i < m && threadIdx.x % LANES == 0)
        output{y, work, m, alpha, beta}.store_slice(i, sum);
}
