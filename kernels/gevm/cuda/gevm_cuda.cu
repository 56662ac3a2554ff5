/* The sums run down A's columns, but A is still read along its rows: a block takes a strip LANES
 * vectors wide, and a thread keeps the sums of one vector's columns. The block's other threads take
 * the rows in between, and their sums meet in shared memory. Strips are few, so a split of the rows
 * is what fills the GPU. */
#include "../../common/slices.cuh"
#include "../../common/vectors.cuh"

constexpr int ROWS = BLOCK / LANES, STRIP = LANES * WIDTH;

/* This thread's terms of x times the columns from j on. */
template <bool ALIGNED>
__device__ __forceinline__ vector sum_columns(long m, long n, const T *a, long lda, const T *x,
                                              long j)
{
    constexpr int STRETCH = ITEMS * ROWS;
    vector sums = {};
#pragma unroll 1
    for (long first = (long)blockIdx.y * STRETCH + threadIdx.x / LANES; first < m;
         first += (long)gridDim.y * STRETCH) {
        vector from_a[ITEMS];
        T from_x[ITEMS];
#pragma unroll
        for (int item = 0; item < ITEMS; item++) {
            const long i = first + item * ROWS;
            from_a[item] = load_vector<ALIGNED>(a + i * lda, j, i < m ? n : 0);
            from_x[item] = i < m ? x[i] : T{};
        }
#pragma unroll
        for (int item = 0; item < ITEMS; item++) {
#pragma unroll
            for (int e = 0; e < WIDTH; e++)
                sums.at[e] = multiply_add(from_x[item], from_a[item].at[e], sums.at[e]);
        }
    }
    return sums;
}

extern "C" __global__ void __launch_bounds__(BLOCK)
    gevm(long m, long n, T alpha, const T *__restrict__ a, long lda, const T *__restrict__ x,
         T beta, T *y, T *work)
{
    __shared__ vector parts[ROWS][LANES];
    const unsigned lane = threadIdx.x % LANES;
    const long strip = (long)blockIdx.x * STRIP, j = strip + lane * WIDTH;
    vector sums = {};
    if (terms_to_read(m, alpha) > 0)
        sums = has_runs<WIDTH>(a, lda, n) ? sum_columns<true>(m, n, a, lda, x, j)
                                          : sum_columns<false>(m, n, a, lda, x, j);
    parts[threadIdx.x / LANES][lane] = sums;
    __syncthreads();
    for (unsigned column = threadIdx.x; column < STRIP && strip + column < n; column += BLOCK) {
        T sum = {};
#pragma unroll 8
        for (int row = 0; row < ROWS; row++)
            sum = plus(sum, parts[row][column / WIDTH].at[column % WIDTH]);
        output{y, work, n, alpha, beta}.store_slice(strip + column, sum);
    }
}
