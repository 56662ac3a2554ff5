/* Each thread computes THREAD_M by THREAD_N elements of one C in registers, and the threads run on
 * from one matrix to the next, so none idles however small the matrices are. A matrix is a few
 * cache lines, which L1 shares among its threads as shared memory would, with no barrier.
 * Neighbouring threads take neighbouring columns, so their accesses coalesce. */
#include "../../gemm/cuda/operands.cuh"

extern "C" __global__ void __launch_bounds__(BLOCK)
    gemm_batched(long batch, long m, long n, long k, T alpha, const T *__restrict__ a, long lda,
                 long stride_a, const T *__restrict__ b, long ldb, long stride_b, T beta, T *c,
                 long ldc, long stride_c)
{
    const unsigned across = (unsigned)((n + THREAD_N - 1) / THREAD_N),
                   down = (unsigned)((m + THREAD_M - 1) / THREAD_M);
    const unsigned thread = blockIdx.x * BLOCK + threadIdx.x, index = thread / (across * down);
    const unsigned place = thread - index * across * down, top = place / across * THREAD_M,
                   left = place % across;
    if (index >= batch)
        return;
    const a_operand A{a + index * stride_a, lda, m, k};
    const b_operand B{b + index * stride_b, ldb, n, k};

    T sums[THREAD_M][THREAD_N] = {};
#pragma unroll UNROLL
    for (long p = 0; p < terms_to_read(k, alpha); p++) {
        T row[THREAD_N];
#pragma unroll
        for (int j = 0; j < THREAD_N; j++)
            row[j] = B.at(left + j * across, p);
#pragma unroll
        for (int i = 0; i < THREAD_M; i++) {
            const T factor = A.at(top + i, p);
#pragma unroll
            for (int j = 0; j < THREAD_N; j++)
                sums[i][j] = multiply_add(factor, row[j], sums[i][j]);
        }
    }
    const output<T> C = {c + index * stride_c, ldc, m, n, alpha, beta};
#pragma unroll
    for (int i = 0; i < THREAD_M; i++)
#pragma unroll
        for (int j = 0; j < THREAD_N; j++)
            C.store(top + i, left + j * across, sums[i][j]);
}
