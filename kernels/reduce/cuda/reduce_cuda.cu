/* Each block sums its tiles, and a second launch sums the blocks: with no atomics, every run gives
 * the same bits. A thread adds its share of a tile pairwise, and all that follows is in 64 bits. So
 * an f32 sum rounds at most seven times on any term's way, however long it is, for one wide
 * addition in each tile. */
#include "../../common/group_sum.cuh"
#include "../../common/sweep.cuh"

#if DTYPE_I32
typedef SUM total_t;
#else
typedef double total_t;
#endif

template <int LENGTH, class Share> __device__ __forceinline__ SUM pairwise(Share &terms, int first)
{
    if constexpr (LENGTH == 1)
        return terms[first];
    else
        return pairwise<LENGTH / 2>(terms, first) +
               pairwise<LENGTH - LENGTH / 2>(terms, first + LENGTH / 2);
}

template <int COUNT> __device__ __forceinline__ total_t sum_tiles(long n, const T *x)
{
    total_t total = 0;
    for_tiles(n, [&](long first) {
        share<COUNT> terms = share<COUNT>::load(x + first);
        total += pairwise<SHARE>(terms, 0);
    });
    return total;
}

extern "C" __global__ void __launch_bounds__(BLOCK)
    sum_blocks(long n, const T *__restrict__ x, SUM *sum, total_t *work)
{
    total_t total = starts_aligned(x) ? sum_tiles<WIDTH>(n, x) : sum_tiles<1>(n, x);
    for_rest(n, [&](long i) { total += x[i]; });
    total = group_sum<BLOCK>(total);
    if (threadIdx.x != 0)
        return;
    if (gridDim.x == 1)
        *sum = (SUM)total;
    else
        work[blockIdx.x] = total;
}

extern "C" __global__ void __launch_bounds__(BLOCK)
    add_blocks(long blocks, const total_t *__restrict__ work, SUM *sum)
{
    total_t total = 0;
#pragma unroll 4
    for (int b = threadIdx.x; b < (int)blocks; b += BLOCK)
        total += work[b];
    total = group_sum<BLOCK>(total);
    if (threadIdx.x == 0)
        *sum = (SUM)total;
}
