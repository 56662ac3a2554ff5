/* The block copies a square tile of A and one of B to shared memory, and each value is then used by
 * TILE threads. That divides the reads of global memory by TILE. */
#include "stage.cuh"

/* A block has at most 1024 threads, so in a larger tile each takes several rows. */
constexpr int BLOCK_THREADS = constexpr_min(TILE * TILE, 1024);
constexpr int ROWS = BLOCK_THREADS / TILE, ITEMS = TILE / ROWS;

extern "C" __global__ void __launch_bounds__(BLOCK_THREADS)
    gemm(long m, long n, long k, T alpha, const T *__restrict__ a, long lda,
         const T *__restrict__ b, long ldb, T beta, T *c, long ldc)
{
    __shared__ T a_tile[TILE][TILE + 1], b_tile[TILE][TILE + 1];
    k = terms_to_read(k, alpha);
    const corner tile = tile_corner(n, TILE, TILE);
    const unsigned i = threadIdx.x / TILE, j = threadIdx.x % TILE;

    T sums[ITEMS] = {};
    for (long p0 = 0; p0 < k; p0 += TILE) {
        stage<BLOCK_THREADS>(a_tile, a_operand{a, lda, m, k}, tile.i, p0);
        stage<BLOCK_THREADS>(b_tile, b_operand{b, ldb, n, k}, tile.j, p0);
        __syncthreads();
#pragma unroll 1 /* Unrolling this loop is the idea that gemm_cuda_unroll.cu adds. */
        for (int p = 0; p < TILE; p++) {
#pragma unroll
            for (int item = 0; item < ITEMS; item++)
                sums[item] = multiply_add(a_tile[p][i + item * ROWS], b_tile[p][j], sums[item]);
        }
        __syncthreads();
    }
    const output<T> C = {c, ldc, m, n, alpha, beta};
#pragma unroll
    for (int item = 0; item < ITEMS; item++)
        C.store(tile.i + i + item * ROWS, tile.j + j, sums[item]);
}
