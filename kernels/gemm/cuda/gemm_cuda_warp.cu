/* gemm with a tile of sums in each thread's registers, arranged so that threads seldom wait.
 * Each warp takes a compact patch of the block's tile, so its lanes ask shared memory for few
 * distinct values. Tiles arrive through a pipeline of cp.async stages, and blocks are swizzled
 * and may split k: see pipeline.cuh and schedule.cuh. */
#include "pipeline.cuh"
#include "register_tile.cuh"

constexpr int LANES_M = WARP / LANES_N;
constexpr int WARP_M = LANES_M * THREAD_M, WARP_N = LANES_N * THREAD_N;
constexpr int WARPS_N = BLOCK_N / WARP_N;

/* tile[p][x], whichever way the operand is stored. One that runs along k is turned as it is copied,
 * an element at a time: a warp takes a 32-byte sector from each of a few rows, and the spare vector
 * sends these to different banks. */
template <int TILE_WIDTH, bool ALONG_K> struct padded_layout {
    static constexpr int WIDTH = TILE_WIDTH, STRIDE = WIDTH + VECTOR, ELEMENTS = BLOCK_K * STRIDE;
    static constexpr int RUN = ALONG_K ? 1 : VECTOR, LANES = ALONG_K ? 2 * VECTOR : WARP;

    __device__ static unsigned offset(unsigned x, unsigned p)
    {
        return p * STRIDE + x;
    }

    __device__ static T *beside(T *tile, unsigned from, int dx, int dp)
    {
        return tile + from + offset(dx, dp);
    }
};

struct warp_engine : register_tile<LANES_M, LANES_N, VECTOR> {
    static constexpr int BLOCK_THREADS = BLOCK_M / WARP_M * WARPS_N * WARP, STEPS = BLOCK_K;
    typedef padded_layout<BLOCK_M, a_operand::ALONG_K> a_layout;
    typedef padded_layout<BLOCK_N, b_operand::ALONG_K> b_layout;

    /* Every four lanes form a 2 x 2 square. They then read two vectors of A and two of B, which
     * lets shared memory serve half a warp at a time rather than a quarter. */
    __device__ warp_engine(unsigned warp, unsigned lane)
        : register_tile(warp / WARPS_N * WARP_M, warp % WARPS_N * WARP_N,
                        lane / (2 * LANES_N) * 2 + lane % 2, lane / 2 % LANES_N)
    {
    }

    __device__ __forceinline__ factors load(const T *a_tile, const T *b_tile, int p) const
    {
        return register_tile::load(a_tile + a_layout::offset(0, p),
                                   b_tile + b_layout::offset(0, p));
    }
};

extern "C" __global__ void __launch_bounds__(warp_engine::BLOCK_THREADS, MIN_BLOCKS)
    gemm(long m, long n, long k, T alpha, const T *__restrict__ a, long lda,
         const T *__restrict__ b, long ldb, T beta, T *c, long ldc, sum_t *work, long band_rows)
{
    extern __shared__ __align__(128) T shared[];
    k = terms_to_read(k, alpha);
    const corner tile = swizzled_corner(m, n, (unsigned)band_rows);
    warp_engine engine(threadIdx.x / WARP, threadIdx.x % WARP);
    multiply_slice(engine, shared, {a, lda, m, k}, {b, ldb, n, k}, tile);
    engine.store(k_is_split() ? partial_sums(work, m, n) : output<T>{c, ldc, m, n, alpha, beta},
                 tile);
}
