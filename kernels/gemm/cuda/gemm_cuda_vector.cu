/* The register-tiled kernel, moving 16 bytes at a time: from global memory, out of shared memory
 * and into C. A load takes an issue slot that a multiply-add could have had, whatever its width. */
#include "register_tile.cuh"

constexpr int ROWS = BLOCK_M / THREAD_M, COLUMNS = BLOCK_N / THREAD_N;
constexpr int BLOCK_THREADS = ROWS * COLUMNS;

typedef run<T, VECTOR> vector;

/* An operand whose rows are not aligned is read an element at a time. */
template <class Operand> __device__ vector load_vector(Operand from, long x, long p)
{
    if (from.has_vectors() && x < from.width && p < from.k)
        return *(const vector *)from.address(x, p);
    vector loaded;
#pragma unroll
    for (int e = 0; e < VECTOR; e++)
        loaded.at[e] = Operand::ALONG_K ? from.at(x, p + e) : from.at(x + e, p);
    return loaded;
}

/* tile[p][x] becomes the element (x0 + x, p0 + p). */
template <int WIDTH, class Operand>
__device__ void stage_vectors(T (*tile)[WIDTH + VECTOR], Operand from, long x0, long p0)
{
    for (unsigned first = threadIdx.x * VECTOR; first < BLOCK_K * WIDTH;
         first += BLOCK_THREADS * VECTOR) {
        unsigned x = Operand::ALONG_K ? first / BLOCK_K : first % WIDTH;
        unsigned p = Operand::ALONG_K ? first % BLOCK_K : first / WIDTH;
        vector loaded = load_vector(from, x0 + x, p0 + p);
        if (Operand::ALONG_K) {
#pragma unroll
            for (int e = 0; e < VECTOR; e++)
                tile[p + e][x] = loaded.at[e];
        } else {
            *(vector *)&tile[p][x] = loaded;
        }
    }
}

extern "C" __global__ void __launch_bounds__(BLOCK_THREADS, MIN_BLOCKS)
    gemm(long m, long n, long k, T alpha, const T *__restrict__ a, long lda,
         const T *__restrict__ b, long ldb, T beta, T *c, long ldc)
{
    /* The spare vector staggers the rows over the banks and keeps them aligned. */
    __shared__ __align__(16) T a_tile[BLOCK_K][BLOCK_M + VECTOR];
    __shared__ __align__(16) T b_tile[BLOCK_K][BLOCK_N + VECTOR];
    k = terms_to_read(k, alpha);
    const corner tile = tile_corner(n, BLOCK_M, BLOCK_N);
    register_tile<ROWS, COLUMNS, VECTOR> mine(0, 0, threadIdx.x / COLUMNS, threadIdx.x % COLUMNS);

    for (long p0 = 0; p0 < k; p0 += BLOCK_K) {
        stage_vectors<BLOCK_M>(a_tile, a_operand{a, lda, m, k}, tile.i, p0);
        stage_vectors<BLOCK_N>(b_tile, b_operand{b, ldb, n, k}, tile.j, p0);
        __syncthreads();
#pragma unroll
        for (int p = 0; p < BLOCK_K; p++)
            mine.add(mine.load(a_tile[p], b_tile[p]));
        __syncthreads();
    }
    mine.store({c, ldc, m, n, alpha, beta}, tile);
}
