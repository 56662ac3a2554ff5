/* gemm on the tensor cores, fed by the loop in pipeline.cuh. One mma.sync does a warp's 16 x 8 x
 * 16 multiply-adds (half that in TF32) and sums them in f32, so the work is in keeping it
 * supplied: ldmatrix loads a 16-row fragment at a time, and a 64 x 64 warp tile uses each in 8
 * instructions. */
#include "fragments.cuh"

constexpr int WARPS_N = BLOCK_N / WARP_N;
constexpr int FRAGMENTS_M = WARP_M / 16, FRAGMENTS_N = WARP_N / 16;

struct tensor_engine {
    static constexpr int BLOCK_THREADS = BLOCK_M / WARP_M * WARPS_N * WARP, STEPS = BLOCK_K / MMA_K;
    typedef swizzled_layout<BLOCK_M, a_operand::ALONG_K> a_layout;
    typedef swizzled_layout<BLOCK_N, b_operand::ALONG_K> b_layout;

    struct factors {
        fragment a[FRAGMENTS_M], b[FRAGMENTS_N];
    };

    const unsigned warp = threadIdx.x / WARP, lane = threadIdx.x % WARP;
    const unsigned first_i = warp / WARPS_N * WARP_M, first_j = warp % WARPS_N * WARP_N;
    float sums[FRAGMENTS_M][2 * FRAGMENTS_N][4] = {};

    __device__ __forceinline__ factors load(const T *a_tile, const T *b_tile, int step) const
    {
        factors loaded;
#pragma unroll
        for (int i = 0; i < FRAGMENTS_M; i++)
            loaded.a[i] = a_layout::load<true>(a_tile, first_i, 16 * i, step * MMA_K);
#pragma unroll
        for (int j = 0; j < FRAGMENTS_N; j++)
            loaded.b[j] = b_layout::load<false>(b_tile, first_j, 16 * j, step * MMA_K);
        return loaded;
    }

    __device__ __forceinline__ void add(const factors &x)
    {
#pragma unroll
        for (int i = 0; i < FRAGMENTS_M; i++) {
#pragma unroll
            for (int step = 0; step < 2 * FRAGMENTS_N; step++) {
                int j = i % 2 ? 2 * FRAGMENTS_N - 1 - step : step;
                const fragment &b = x.b[j / 2];
                mma(sums[i][j], x.a[i], b.patch[j % 2 * 2], b.patch[j % 2 * 2 + 1]);
            }
        }
    }

    /* A lane's sums are scattered in pairs. They pass through shared memory, 16 rows at a time, so
     * that the warp writes whole rows. The spare columns stagger the rows over the banks. */
    template <class Store> __device__ __forceinline__ void drain(float *shared, Store store) const
    {
        constexpr int STRIDE = WARP_N + 8;
        float *slab = shared + warp * 16 * STRIDE;
        float *pairs = slab + lane / 4 * STRIDE + lane % 4 * 2;
#pragma unroll
        for (int i = 0; i < FRAGMENTS_M; i++) {
#pragma unroll
            for (int j = 0; j < 2 * FRAGMENTS_N; j++) {
                *(float2 *)(pairs + 8 * j) = {sums[i][j][0], sums[i][j][1]};
                *(float2 *)(pairs + 8 * j + 8 * STRIDE) = {sums[i][j][2], sums[i][j][3]};
            }
            __syncwarp();
#pragma unroll 2
            for (unsigned e = 4 * lane; e < 16 * WARP_N; e += 4 * WARP)
                store(first_i + 16 * i + e / WARP_N, first_j + e % WARP_N,
                      *(const run<float, 4> *)(slab + e / WARP_N * STRIDE + e % WARP_N));
            __syncwarp();
        }
    }
};

extern "C" __global__ void __launch_bounds__(tensor_engine::BLOCK_THREADS, MIN_BLOCKS)
    gemm(long m, long n, long k, T alpha, const T *__restrict__ a, long lda,
         const T *__restrict__ b, long ldb, T beta, T *c, long ldc, sum_t *work, long band_rows)
{
    extern __shared__ __align__(128) unsigned char shared[];
    k = terms_to_read(k, alpha);
    const corner tile = swizzled_corner(m, n, (unsigned)band_rows);
    tensor_engine engine;
    multiply_slice(engine, (T *)shared, {a, lda, m, k}, {b, ldb, n, k}, tile);

    const output<T> whole = {c, ldc, m, n, sum_t(alpha), sum_t(beta)};
    const output<sum_t> partial = partial_sums(work, m, n);
    engine.drain((float *)shared, [&](unsigned i, unsigned j, run<float, 4> sums) {
        if (k_is_split())
            partial.store(tile.i + i, tile.j + j, sums);
        else
            whole.store(tile.i + i, tile.j + j, sums);
    });
}
