/* y = x for n a multiple of 64, the long way round. FAULT plants one mistake in it, and 0 none.
 */
enum fault {
    NONE,
    MISSING_BARRIER,
    MISSING_BARRIER_BEFORE_REUSE,
    MISSING_WARP_BARRIER,
    DIVERGENT_BARRIER,
    GLOBAL_OVERRUN,
    SHARED_OVERRUN,
    DYNAMIC_SHARED_OVERRUN,
    MISALIGNED_VECTOR,
    UNINITIALISED_SHARED,
    MASK_WITHOUT_CALLER,
    MASK_WITH_ABSENT_LANE,
    EARLY_ASYNC_READ,
    MISALIGNED_ASYNC_COPY,
    UNKNOWN_PTX,
};

constexpr int BLOCK = 64;
constexpr int PAST_THE_GUARDS = 1 << 28; /* the worker allocates its guard zones with a buffer */

__device__ float through_vector(const float *x, int t)
{
    if ((size_t)x % sizeof(float4) != 0)
        return x[t];
    float4 four = *(const float4 *)(x + t / 4 * 4 + (FAULT == MISALIGNED_VECTOR));
    return t % 4 == 0 ? four.x : t % 4 == 1 ? four.y : t % 4 == 2 ? four.z : four.w;
}

__device__ float through_async_copy(const float *x, int t)
{
    extern __shared__ __align__(16) float staged[];
    unsigned target = (unsigned)__cvta_generic_to_shared(staged + t);
    const char *source = (const char *)(x + t) + (FAULT == MISALIGNED_ASYNC_COPY ? 2 : 0);
    asm volatile("cp.async.ca.shared.global [%0], [%1], 4;" ::"r"(target), "l"(source) : "memory");
    asm volatile("cp.async.commit_group;");
    asm volatile("cp.async.wait_group %0;" ::"n"(FAULT == EARLY_ASYNC_READ ? 1 : 0) : "memory");
    if (FAULT == UNKNOWN_PTX)
        asm volatile("cp.async.commit_grope;");
    if (FAULT != MISSING_WARP_BARRIER)
        __syncwarp();
    return staged[(t ^ 1) + (FAULT == DYNAMIC_SHARED_OVERRUN ? BLOCK : 0)];
}

__device__ float from_neighbour(float value, int t)
{
    if (FAULT == MASK_WITH_ABSENT_LANE && t == 5)
        return value;
    return __shfl_xor_sync(FAULT == MASK_WITHOUT_CALLER ? 0xffffU : ~0U, value, 1);
}

__device__ float mirrored_twice(float value, int t)
{
    __shared__ float mirror[BLOCK];
    if (FAULT != UNINITIALISED_SHARED || t != 7)
        mirror[t + (FAULT == SHARED_OVERRUN)] = value;
    if (FAULT == DIVERGENT_BARRIER && t < BLOCK / 2)
        __syncthreads();
    __syncthreads();
    value = mirror[BLOCK - 1 - t];
    if (FAULT != MISSING_BARRIER_BEFORE_REUSE)
        __syncthreads();
    mirror[t] = value;
    if (FAULT != MISSING_BARRIER)
        __syncthreads();
    return mirror[BLOCK - 1 - t];
}

extern "C" __global__ void __launch_bounds__(BLOCK) copy(long n, const float *x, float *y, void *)
{
    int t = threadIdx.x;
    long first = (long)blockIdx.x * BLOCK;
    float one = mirrored_twice(from_neighbour(through_async_copy(x + first, t), t), t);
    float other = through_vector(x + first, t);
    y[first + t] = (one + (FAULT == GLOBAL_OVERRUN ? x[n + PAST_THE_GUARDS] : other)) / 2;
}
