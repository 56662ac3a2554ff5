/* A thread for each element of C, reading straight from global memory. Neighbouring threads take
 * neighbouring columns, so a warp's reads of B merge into few transactions. Still, every
 * multiply-add costs two loads. */
#include "operands.cuh"

constexpr int BLOCK_THREADS = BLOCK_M * BLOCK_N;

extern "C" __global__ void __launch_bounds__(BLOCK_THREADS)
    gemm(long m, long n, long k, T alpha, const T *__restrict__ a, long lda,
         const T *__restrict__ b, long ldb, T beta, T *c, long ldc)
{
    k = terms_to_read(k, alpha);
    const a_operand A = {a, lda, m, k};
    const b_operand B = {b, ldb, n, k};
    const corner tile = tile_corner(n, BLOCK_M, BLOCK_N);
    const long i = tile.i + threadIdx.x / BLOCK_N, j = tile.j + threadIdx.x % BLOCK_N;
    if (i >= m || j >= n)
        return;

    T sum = 0;
    for (long p = 0; p < k; p++)
        sum += *A.address(i, p) * *B.address(j, p);
    output<T>{c, ldc, m, n, alpha, beta}.store(i, j, sum);
}
