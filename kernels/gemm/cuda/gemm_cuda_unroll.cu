/* The tiled kernel with its inner loop unrolled. There, each multiply-add also paid for a counter,
 * a branch and two addresses. Here the offsets are constants in the loads, and several loads are
 * under way before the first is needed. Deeper tiles give the loop more to unroll. */
#include "stage.cuh"

constexpr int BLOCK_THREADS = TILE * TILE;

extern "C" __global__ void __launch_bounds__(BLOCK_THREADS)
    gemm(long m, long n, long k, T alpha, const T *__restrict__ a, long lda,
         const T *__restrict__ b, long ldb, T beta, T *c, long ldc)
{
    __shared__ T a_tile[BLOCK_K][TILE + 1], b_tile[BLOCK_K][TILE + 1];
    k = terms_to_read(k, alpha);
    const corner tile = tile_corner(n, TILE, TILE);
    const unsigned i = threadIdx.x / TILE, j = threadIdx.x % TILE;

    T sum = 0;
    for (long p0 = 0; p0 < k; p0 += BLOCK_K) {
        stage<BLOCK_THREADS>(a_tile, a_operand{a, lda, m, k}, tile.i, p0);
        stage<BLOCK_THREADS>(b_tile, b_operand{b, ldb, n, k}, tile.j, p0);
        __syncthreads();
#pragma unroll 1
        for (int first = 0; first < BLOCK_K; first += UNROLL) {
#pragma unroll
            for (int p = 0; p < UNROLL; p++)
                sum += a_tile[first + p][i] * b_tile[first + p][j];
        }
        __syncthreads();
    }
    output<T>{c, ldc, m, n, alpha, beta}.store(tile.i + i, tile.j + j, sum);
}
