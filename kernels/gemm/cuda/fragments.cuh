/* The operands of the tensor cores' instruction mma.sync, and how they lie in shared memory.
 *
 * Whatever the dtype, they are made of patches of 8 rows of A, or columns of B, by 16 bytes of
 * k. A warp holds a patch in one register: lane l has the 4 bytes at place l % 4 in row l / 4.
 * One instruction multiplies 2 x 2 patches of A by 1 x 2 of B, and adds that to 16 x 8 sums, of
 * which lane l has columns 2 (l % 4) and the next, in rows l / 4 and 8 below.
 *
 * Needs sm_80, a dtype of tf32, f16 or bf16, and the macros of pipeline.cuh. BLOCK_K must be a
 * power of two, and at least MMA_K.
 * Provides fragment, mma, and swizzled_layout, a Layout for pipeline.cuh that also loads
 * fragments. */
#pragma once

#include "pipeline.cuh"

#if DTYPE_BF16
#define MMA "mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32"
#elif DTYPE_F16
#define MMA "mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32"
#else
#define MMA "mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32"
#endif

constexpr int MMA_K = 2 * VECTOR;

/* A fragment is 2 x 2 patches. Those of A are ordered by rows first. Those of B are ordered
 * along k first, so that each pair is the operand of one instruction. */
struct fragment {
    unsigned patch[4];
};

__device__ __forceinline__ void mma(float (&sums)[4], const fragment &a, unsigned b0, unsigned b1)
{
    asm volatile(MMA " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
                 : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
                 : "r"(a.patch[0]), "r"(a.patch[1]), "r"(a.patch[2]), "r"(a.patch[3]), "r"(b0),
                   "r"(b1));
}

/* Loads a fragment from shared memory. Lanes 8 q to 8 q + 7 must point at the stored rows of
 * patch q. */
template <bool TRANSPOSE> __device__ __forceinline__ fragment ldmatrix(const T *row)
{
    fragment f;
    if constexpr (TRANSPOSE)
        asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
                     : "=r"(f.patch[0]), "=r"(f.patch[1]), "=r"(f.patch[2]), "=r"(f.patch[3])
                     : "r"(shared_address(row))
                     : "memory");
    else
        asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                     : "=r"(f.patch[0]), "=r"(f.patch[1]), "=r"(f.patch[2]), "=r"(f.patch[3])
                     : "r"(shared_address(row))
                     : "memory");
    return f;
}

/* Rounds a fragment to TF32. The tensor cores would truncate it, which biases every product
 * towards zero. */
__device__ __forceinline__ fragment rounded(fragment f)
{
#if DTYPE_TF32
#pragma unroll
    for (int q = 0; q < 4; q++)
        asm("cvt.rna.tf32.f32 %0, %1;" : "=r"(f.patch[q]) : "f"(__uint_as_float(f.patch[q])));
#endif
    return f;
}

/* The tile as the operand is stored, but with the vectors of each row permuted by an exclusive or.
 * The rows of a patch then lie in different banks, with no padding to break up the copies. */
template <int TILE_WIDTH, bool ALONG_K> struct swizzled_layout {
    static constexpr int WIDTH = TILE_WIDTH, ELEMENTS = BLOCK_K * WIDTH, RUN = VECTOR, LANES = WARP;
    static constexpr int COLUMNS = ALONG_K ? BLOCK_K : WIDTH;
    /* ldmatrix can transpose only 16-bit elements. */
    static constexpr bool BY_LDMATRIX = ALONG_K || sizeof(T) == 2;

    static constexpr unsigned PERMUTED =
        constexpr_min(COLUMNS / VECTOR, 8); /* 8 vectors span the banks. */

    __device__ static unsigned offset(unsigned x, unsigned p)
    {
        /* The vectors that a patch takes in one stored row. */
        constexpr unsigned PATCH_VECTORS = BY_LDMATRIX ? 1 : 2;
        unsigned row = ALONG_K ? x : p, column = ALONG_K ? p : x;
        unsigned key = row / (8 / PERMUTED) * PATCH_VECTORS % PERMUTED;
        return row * COLUMNS + (column ^ key * VECTOR);
    }

    /* Returns the address of the element that is (dx, dp) on from offset `from`. dx and dp share
     * no bits with the x and p of `from`, so the offsets combine by exclusive or. Above the
     * permuted bits that is a sum, which the instruction takes as a constant. */
    template <class V>
    __device__ __forceinline__ static V *beside(V *tile, unsigned from, int dx, int dp)
    {
        unsigned step = offset(dx, dp), permuted = step % (PERMUTED * VECTOR);
        return tile + (from ^ permuted) + (step - permuted);
    }

    /* The fragment that starts at (x0 + dx, dp). */
    template <bool X_FIRST>
    __device__ __forceinline__ static fragment load(const T *tile, unsigned x0, int dx, int dp)
    {
        const unsigned lane = threadIdx.x % WARP;
        auto x_of = [](unsigned q) { return (X_FIRST ? q % 2 : q / 2) * 8; };
        auto p_of = [](unsigned q) { return (X_FIRST ? q / 2 : q % 2) * VECTOR; };
        fragment f;
        if constexpr (BY_LDMATRIX) {
            unsigned x = x0 + x_of(lane / 8), p = p_of(lane / 8), row = lane % 8;
            unsigned mine = ALONG_K ? offset(x + row, p) : offset(x, p + row);
            f = ldmatrix<!ALONG_K>(beside(tile, mine, dx, dp));
        } else {
            unsigned mine = offset(x0 + lane / 4, lane % 4);
#pragma unroll
            for (int q = 0; q < 4; q++)
                f.patch[q] = __float_as_uint(*beside(tile, mine, dx + x_of(q), dp + p_of(q)));
        }
        return rounded(f);
    }
};
