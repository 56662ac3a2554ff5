/* gemm on Hopper's tensor cores, put together from CUTLASS's collectives. One warp group has TMA
 * bring tiles into shared memory, and two others multiply them there with wgmma. Blocks stay on
 * their SMs and take one tile of C after another.
 *
 * A tile has at least 64 rows, but may have as few as 16 columns. So with SWAP, CUTLASS is asked
 * for C' = B' A', which suits a short m. It is also how tf32 avoids a right operand whose rows do
 * not run along k, which wgmma takes only in the types of two bytes. */
#include <cutlass/cutlass.h>

#include <cutlass/epilogue/collective/collective_builder.hpp>
#include <cutlass/gemm/collective/collective_builder.hpp>
#include <cutlass/gemm/device/gemm_universal_adapter.h>
#include <cutlass/gemm/kernel/gemm_universal.hpp>

#include "aligned_rows.h"

namespace hopper
{
using cute::conditional_t, cute::Int;
using cutlass::arch::OpClassTensorOp, cutlass::arch::Sm90;
using cutlass::layout::ColumnMajor, cutlass::layout::RowMajor;

#if DTYPE_FP8
using operand = cutlass::float_e4m3_t;
using result = cutlass::bfloat16_t;
#elif DTYPE_BF16
using operand = cutlass::bfloat16_t;
using result = operand;
#elif DTYPE_F16
using operand = cutlass::half_t;
using result = operand;
#else
using operand = float; /* CUTLASS multiplies these as tf32. */
using result = operand;
#endif

/* This is CUDA's own name for the type of alpha, beta and C. */
#if DTYPE_FP8
using output = __nv_bfloat16;
#else
using output = T;
#endif

/* Cooperating warp groups each take half of a tile. In ping-pong each has tiles of its own, and one
 * writes its results while the other multiplies. */
enum class schedule { cooperative, pingpong };
constexpr bool cooperates = schedule::SCHEDULE == schedule::cooperative;

constexpr bool left_runs_along_k = SWAP ? TRANS_B : !TRANS_A;
constexpr bool right_runs_along_k = SWAP ? !TRANS_A : TRANS_B;
using output_layout = conditional_t<SWAP, ColumnMajor, RowMajor>;
constexpr int operand_alignment = ROW_ALIGNMENT / sizeof(operand);
constexpr int result_alignment = ROW_ALIGNMENT / sizeof(result);

/* A tile is 128 bytes deep, which is the width of TMA's widest swizzle. */
using tile = cute::Shape<Int<TILE_M>, Int<TILE_N>, Int<128 / sizeof(operand)>>;
using cluster = cute::Shape<Int<CLUSTER_M>, Int<CLUSTER_N>, Int<1>>;

using epilogue = cutlass::epilogue::collective::CollectiveBuilder<
    Sm90, OpClassTensorOp, tile, cluster, cutlass::epilogue::collective::EpilogueTileAuto, float,
    float, result, output_layout, result_alignment, result, output_layout, result_alignment,
    conditional_t<cooperates, cutlass::epilogue::TmaWarpSpecializedCooperative,
                  cutlass::epilogue::TmaWarpSpecialized>>::CollectiveOp;

using stages_that_fit =
    cutlass::gemm::collective::StageCountAutoCarveout<sizeof(epilogue::SharedStorage)>;

/* In fp8 these schedules add the tensor cores' narrow sums to sums in f32 after each tile of k. */
using main_loop = cutlass::gemm::collective::CollectiveBuilder<
    Sm90, OpClassTensorOp, operand, conditional_t<left_runs_along_k, RowMajor, ColumnMajor>,
    operand_alignment, operand, conditional_t<right_runs_along_k, ColumnMajor, RowMajor>,
    operand_alignment, float, tile, cluster,
    conditional_t<STAGES == 0, stages_that_fit, cutlass::gemm::collective::StageCount<STAGES>>,
    conditional_t<cooperates, cutlass::gemm::KernelTmaWarpSpecializedCooperative,
                  cutlass::gemm::KernelTmaWarpSpecializedPingpong>>::CollectiveOp;

using device_kernel = cutlass::gemm::kernel::GemmUniversal<
    cute::Shape<int, int, int, int>, main_loop, epilogue,
    conditional_t<STREAM_K, cutlass::gemm::StreamKScheduler, cutlass::gemm::PersistentScheduler>>;
using launcher = cutlass::gemm::device::GemmUniversalAdapter<device_kernel>;

static_assert(device_kernel::SharedStorageSize <= 227 << 10,
              "the stages do not fit in shared memory");

/* Of a stride's first two modes, one is the constant 1, and the other steps from row to row. */
template <class Stride> Stride stride_of(rows matrix, size_t element_bytes)
{
    Stride stride{};
    constexpr int across = cute::is_static_v<cute::tuple_element_t<0, Stride>> ? 1 : 0;
    cute::get<across>(stride) = static_cast<int64_t>(matrix.stride_bytes / element_bytes);
    return stride;
}

static launcher::Arguments describe(long m, long n, long k, float alpha, rows a, rows b, float beta,
                                    rows c)
{
    rows left = SWAP ? b : a, right = SWAP ? a : b;
    launcher::Arguments x{};
    x.mode = cutlass::gemm::GemmUniversalMode::kGemm;
    x.problem_shape = {int(SWAP ? n : m), int(SWAP ? m : n), int(k), 1};
    x.mainloop.ptr_A = reinterpret_cast<operand *>(left.data);
    x.mainloop.dA = stride_of<device_kernel::StrideA>(left, sizeof(operand));
    x.mainloop.ptr_B = reinterpret_cast<operand *>(right.data);
    x.mainloop.dB = stride_of<device_kernel::StrideB>(right, sizeof(operand));
    x.epilogue.thread.alpha = alpha;
    x.epilogue.thread.beta = beta; /* With 0, CUTLASS does not read C. */
    x.epilogue.ptr_C = x.epilogue.ptr_D = reinterpret_cast<result *>(c.data);
    x.epilogue.dC = x.epilogue.dD = stride_of<device_kernel::StrideD>(c, sizeof(result));
    x.hw_info.sm_count = cutlass::KernelHardwareInfo::query_device_multiprocessor_count();
    using order = decltype(x.scheduler.raster_order);
    x.scheduler.raster_order = RASTER == 1   ? order::AlongM
                               : RASTER == 2 ? order::AlongN
                                             : order::Heuristic;
    x.scheduler.max_swizzle_size = int(SWIZZLE);
#if STREAM_K
    x.scheduler.decomposition_mode = decltype(x.scheduler.decomposition_mode)::StreamK;
#endif
    return x;
}

/* Stream-K shares out at most two waves of tiles, and each has its sums and its barriers in `work`.
 * The manifest's work_bytes has the same formula. */
static size_t scheduler_bytes(int sms)
{
    return STREAM_K ? 2UL * sms * (TILE_M * TILE_N * sizeof(float) + 256) : 0;
}

/* As in the BLAS, a product whose alpha is 0 only scales C, and reads neither operand. */
__global__ void scale(long m, long n, float beta, output *c, long ldc)
{
    for (long i = blockIdx.x; i < m; i += gridDim.x)
        for (long j = threadIdx.x; j < n; j += blockDim.x)
            c[i * ldc + j] = output(beta == 0 ? 0 : beta * float(c[i * ldc + j]));
}

static void gemm(long m, long n, long k, output alpha, const T *a, long lda, const T *b, long ldb,
                 output beta, output *c, long ldc, void *work, cudaStream_t stream)
{
    if (float(alpha) == 0)
        return scale<<<unsigned(m < 4096 ? m : 4096), 256, 0, stream>>>(m, n, beta, c, ldc);
    char *spare = static_cast<char *>(work);
    rows given_a = rows_of(a, m, k, lda, sizeof *a, TRANS_A), at_a = rows_aligned(given_a, &spare);
    rows given_b = rows_of(b, k, n, ldb, sizeof *b, TRANS_B), at_b = rows_aligned(given_b, &spare);
    rows given_c = rows_of(c, m, n, ldc, sizeof *c, 0), at_c = rows_aligned(given_c, &spare);
    launcher::Arguments arguments = describe(m, n, k, alpha, at_a, at_b, beta, at_c);
    if (launcher::get_workspace_size(arguments) > scheduler_bytes(arguments.hw_info.sm_count))
        return hone_refuse("CUTLASS needs more scratch memory than work_bytes gives it");
    if (!rows_copy(at_a, given_a, stream) || !rows_copy(at_b, given_b, stream) ||
        (float(beta) != 0 && !rows_copy(at_c, given_c, stream)))
        return hone_refuse("cannot copy a matrix to an aligned address");
    cutlass::Status status = launcher::can_implement(arguments);
    if (status == cutlass::Status::kSuccess)
        status = launcher().run(arguments, spare, stream);
    if (status != cutlass::Status::kSuccess)
        return hone_refuse("CUTLASS: %s", cutlassGetStatusString(status));
    if (!rows_copy(given_c, at_c, stream))
        hone_refuse("cannot copy the result from its aligned address");
}
} // namespace hopper
