/* Each thread keeps THREAD_M x THREAD_N elements of C in registers. For each p it reads a column of
 * A and a row of B from shared memory and adds their outer product: at 8 x 8 that is 16 loads for
 * 64 multiply-adds, where one element to a thread needed 128. */
#include "register_tile.cuh"
#include "stage.cuh"

constexpr int ROWS = BLOCK_M / THREAD_M, COLUMNS = BLOCK_N / THREAD_N;
constexpr int BLOCK_THREADS = ROWS * COLUMNS;

extern "C" __global__ void __launch_bounds__(BLOCK_THREADS, MIN_BLOCKS)
    gemm(long m, long n, long k, T alpha, const T *__restrict__ a, long lda,
         const T *__restrict__ b, long ldb, T beta, T *c, long ldc)
{
    __shared__ T a_tile[BLOCK_K][BLOCK_M + 1], b_tile[BLOCK_K][BLOCK_N + 1];
    k = terms_to_read(k, alpha);
    const corner tile = tile_corner(n, BLOCK_M, BLOCK_N);
    register_tile<ROWS, COLUMNS, 1> mine(0, 0, threadIdx.x / COLUMNS, threadIdx.x % COLUMNS);

    for (long p0 = 0; p0 < k; p0 += BLOCK_K) {
        stage<BLOCK_THREADS>(a_tile, a_operand{a, lda, m, k}, tile.i, p0);
        stage<BLOCK_THREADS>(b_tile, b_operand{b, ldb, n, k}, tile.j, p0);
        __syncthreads();
#pragma unroll
        for (int p = 0; p < BLOCK_K; p++)
            mine.add(mine.load(a_tile[p], b_tile[p]));
        __syncthreads();
    }
    mine.store({c, ldc, m, n, alpha, beta}, tile);
}
