/* A box comes in through TMA, swizzled, and goes out through TMA, plain. A block finds its column
 * from its rank in its cluster. FAULT plants a mistake. */
#include <cuda.h>

enum { READS_EARLY = 1, EXPECTS_TOO_MUCH = 2, IGNORES_THE_SWIZZLE = 3 };

namespace tiles
{
template <class Real, int Rows>
__global__ void twice(const __grid_constant__ CUtensorMap x, const __grid_constant__ CUtensorMap y,
                      int pair)
{
    extern __shared__ __align__(1024) unsigned char shared[];
    constexpr int bytes = Rows * 32 * sizeof(Real);
    Real *in = (Real *)shared, *out = (Real *)(shared + bytes);
    unsigned start = (unsigned)__cvta_generic_to_shared(shared), barrier = start + 2 * bytes, rank;
    asm("mov.u32 %0, %%cluster_ctarank;" : "=r"(rank));
    int left = (blockIdx.x / pair * pair + rank) * 32, top = blockIdx.y * Rows;
    bool leads = threadIdx.x == 32;
    if (leads) {
        asm volatile("mbarrier.init.shared::cta.b64 [%0], 1;" ::"r"(barrier));
        asm volatile("fence.proxy.async.shared::cta;");
    }
    __syncthreads();
    if (leads) {
        asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(barrier),
                     "r"(bytes + (FAULT == EXPECTS_TOO_MUCH)));
        asm volatile("cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes "
                     "[%0], [%1, {%2, %3}], [%4];" ::"r"(start),
                     "l"(&x), "r"(left), "r"(top), "r"(barrier)
                     : "memory");
    }
    for (unsigned done = FAULT == READS_EARLY; !done;)
        asm volatile("{ .reg .pred p; mbarrier.try_wait.parity.shared::cta.b64 p, [%1], 0; "
                     "selp.u32 %0, 1, 0, p; }"
                     : "=r"(done)
                     : "r"(barrier)
                     : "memory");
    for (int i = threadIdx.x; i < Rows * 32; i += blockDim.x)
        out[i] = 2 * in[SWIZZLE && FAULT != IGNORES_THE_SWIZZLE ? i ^ i / 32 % 8 * 4 : i];
    asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
    __syncthreads();
    if (leads) {
        asm volatile(
            "cp.async.bulk.tensor.2d.global.shared::cta.bulk_group [%0, {%1, %2}], [%3];" ::"l"(&y),
            "r"(left), "r"(top), "r"(start + bytes)
            : "memory");
        asm volatile("cp.async.bulk.commit_group;");
        asm volatile("cp.async.bulk.wait_group 0;" ::: "memory");
    }
}
} // namespace tiles
