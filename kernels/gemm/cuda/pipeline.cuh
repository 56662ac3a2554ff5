/* The main loop of gemm_cuda_warp and gemm_cuda_tensor. STAGES pairs of tiles of A and B are in
 * shared memory or on their way there by cp.async, which passes through no registers and holds
 * up no thread. Likewise, each step's factors are loaded from shared memory while those of the
 * step before are multiplied.
 *
 * Needs the macros of schedule.cuh, and:
 *   STAGES   The pairs of tiles in shared memory: at least 2.
 *   BLOCK_K  The terms of k in a tile.
 * The kernel supplies an Engine, which multiplies, and its two Layouts, which say how a tile
 * lies in shared memory. run_pipeline and feeder list their members.
 *
 * Provides multiply_slice. Every thread of the block must call it, with shared memory for STAGES
 * times the ELEMENTS of both layouts. */
#pragma once

#include "schedule.cuh"

__device__ __forceinline__ unsigned shared_address(const void *pointer)
{
    return (unsigned)__cvta_generic_to_shared(pointer);
}

/* Before sm_80 there is no cp.async, and a copy passes through registers. The barriers order such
 * copies just as well, so the rest of the pipeline is the same. */
#if __CUDA_ARCH__ >= 800
constexpr bool HAS_ASYNC_COPY = true;
#else
constexpr bool HAS_ASYNC_COPY = false;
#endif

/* Starts a copy from global to shared memory. Unless `inside`, it writes zeros and reads
 * nothing. L2 fetches the whole line, as the next tiles will want the rest of it. */
template <int BYTES> __device__ __forceinline__ void copy_async(T *to, const T *from, bool inside)
{
    typedef run<T, BYTES / sizeof(T)> piece;
    if constexpr (!HAS_ASYNC_COPY || BYTES < 4) /* cp.async cannot copy less than 4 bytes. */
        *(piece *)to = inside ? *(const piece *)from : piece();
    else if constexpr (BYTES == 16)
        asm volatile("cp.async.cg.shared.global.L2::128B [%0], [%1], 16, %2;"
                     :
                     : "r"(shared_address(to)), "l"(from), "r"(inside ? 16 : 0)
                     : "memory");
    else
        asm volatile("cp.async.ca.shared.global.L2::128B [%0], [%1], %2, %3;"
                     :
                     : "r"(shared_address(to)), "l"(from), "n"(BYTES), "r"(inside ? BYTES : 0)
                     : "memory");
}

__device__ __forceinline__ void commit_copies()
{
    if constexpr (HAS_ASYNC_COPY)
        asm volatile("cp.async.commit_group;" ::: "memory");
}

/* Waits until the whole block can see all its groups of copies but the newest PENDING. */
template <int PENDING> __device__ __forceinline__ void await_copies()
{
    if constexpr (HAS_ASYNC_COPY)
        asm volatile("cp.async.wait_group %0;" ::"n"(PENDING) : "memory");
    __syncthreads();
}

/* A thread's part in copying an operand's tiles, one after another along k. Rows and columns are
 * those of the operand as it is stored. The Layout gives:
 *   WIDTH, ELEMENTS  the tile's extent in x, and its size in shared memory
 *   RUN, LANES       the most elements that one copy may move, and threads that may share a row
 *   offset(x, p)     where an element goes
 *   beside(tile, offset, dx, dp)  the address of the element that is (dx, dp) on from that one */
template <class Layout, class Operand, int BLOCK_THREADS, bool ALIGNED> struct feeder {
    static constexpr bool ALONG_K = Operand::ALONG_K;
    static constexpr int ROWS = ALONG_K ? Layout::WIDTH : BLOCK_K;
    static constexpr int COLUMNS = ALONG_K ? BLOCK_K : Layout::WIDTH;
    static constexpr int RUN = ALIGNED ? Layout::RUN : 1;
    static constexpr int LANES =
        constexpr_min(constexpr_min(Layout::LANES, BLOCK_THREADS), COLUMNS / RUN);
    static constexpr int ROW_STEP = BLOCK_THREADS / LANES, COLUMN_STEP = LANES * RUN;
    /* Copies of single elements are not unrolled, as their many addresses would take the
     * registers of the sums. */
    static constexpr int UNROLLED_ROWS = RUN == Layout::RUN ? ROWS : 1;

    const unsigned row = threadIdx.x / LANES, column = threadIdx.x % LANES * RUN;
    const unsigned x = ALONG_K ? row : column, p = ALONG_K ? column : row;
    const char *next;
    long row_step_bytes, tile_step_bytes;
    int x_left, p_left; /* The distances from the thread's first element to the edges. */

    __device__ feeder(Operand from, long x0, slice part)
        : next((const char *)from.address(x0 + x, part.first + p)),
          row_step_bytes(from.stride * (ROW_STEP * sizeof(T))),
          tile_step_bytes((ALONG_K ? 1 : from.stride) * (BLOCK_K * sizeof(T))),
          x_left((int)(from.width - x0 - x)), p_left(part.length - (int)p)
    {
    }

    /* Starts this thread's copies of the next tile. Past the end of the slice, tiles are all
     * zeros. */
    __device__ __forceinline__ void feed(T *tile)
    {
        const char *from = next;
#pragma unroll UNROLLED_ROWS
        for (int r = 0; r < ROWS; r += ROW_STEP, from += row_step_bytes) {
#pragma unroll
            for (int c = 0; c < COLUMNS; c += COLUMN_STEP) {
                int dx = ALONG_K ? r : c, dp = ALONG_K ? c : r;
                if (ROW_STEP <= ROWS || row < ROWS)
                    copy_async<RUN * sizeof(T)>(Layout::beside(tile, Layout::offset(x, p), dx, dp),
                                                (const T *)from + c, dx < x_left && dp < p_left);
            }
        }
        next += tile_step_bytes;
        p_left -= BLOCK_K;
    }
};

/* The Engine multiplies tiles in STEPS steps: `load(a_tile, b_tile, step)` gives a step's factors,
 * and `add` takes them. It also names BLOCK_THREADS, a_layout and b_layout. */
template <bool ALIGNED, class Engine>
__device__ __forceinline__ void run_pipeline(Engine &engine, T *shared, a_operand A, b_operand B,
                                             corner tile)
{
    constexpr int B_AT = Engine::a_layout::ELEMENTS, STAGE = B_AT + Engine::b_layout::ELEMENTS;
    const slice part = slice_of(A.k);
    feeder<typename Engine::a_layout, a_operand, Engine::BLOCK_THREADS, ALIGNED> a(A, tile.i, part);
    feeder<typename Engine::b_layout, b_operand, Engine::BLOCK_THREADS, ALIGNED> b(B, tile.j, part);
    auto refill = [&](unsigned at) {
        a.feed(shared + at);
        b.feed(shared + at + B_AT);
        commit_copies();
    };
#pragma unroll 1
    for (int stage = 0; stage < STAGES; stage++)
        refill(stage * STAGE);
    await_copies<STAGES - 1>();

    unsigned at = 0;
    auto factors = engine.load(shared, shared + B_AT, 0);
#pragma unroll 1
    for (int left = part.length; left > 0; left -= BLOCK_K) {
#pragma unroll
        for (int step = 1; step < Engine::STEPS; step++) {
            auto coming = engine.load(shared + at, shared + at + B_AT, step);
            engine.add(factors);
            factors = coming;
        }
        /* One barrier says both that the next tiles have come and that these have been read. */
        await_copies<STAGES - 2>();
        unsigned spent = at;
        at = at == (STAGES - 1) * STAGE ? 0 : at + STAGE;
        auto coming = engine.load(shared + at, shared + at + B_AT, 0);
        refill(spent);
        engine.add(factors);
        factors = coming;
    }
}

/* Adds the block's slice of the product to the engine's sums. Alignment is decided once, so that
 * the main loop has no branch. Shared memory is free again afterwards. */
template <class Engine>
__device__ __forceinline__ void multiply_slice(Engine &engine, T *shared, a_operand A, b_operand B,
                                               corner tile)
{
    if ((Engine::a_layout::RUN == 1 || A.has_vectors()) &&
        (Engine::b_layout::RUN == 1 || B.has_vectors()))
        run_pipeline<true>(engine, shared, A, B, tile);
    else
        run_pipeline<false>(engine, shared, A, B, tile);
    await_copies<0>();
}
