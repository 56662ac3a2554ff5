/* The first launch leaves a sum for each block in `work`, and the second adds those up. VECTOR
 * names the type that is loaded. */
constexpr long lanes = sizeof(VECTOR) / sizeof(float);

__device__ inline float squares(float v)
{
    return v * v;
}

__device__ inline float squares(float2 v)
{
    return v.x * v.x + v.y * v.y;
}

__device__ inline float squares(float4 v)
{
    return v.x * v.x + v.y * v.y + v.z * v.z + v.w * v.w;
}

__device__ inline void store_block_sum(double own, double *to)
{
    __shared__ double sums[BLOCK];
    sums[threadIdx.x] = own;
    for (unsigned half = BLOCK / 2; half > 0; half /= 2) {
        __syncthreads();
        if (threadIdx.x < half)
            sums[threadIdx.x] += sums[threadIdx.x + half];
    }
    if (threadIdx.x == 0)
        *to = sums[0];
}

/* A winner is also checked on a pointer that is not aligned, so `head` elements are taken singly.
 */
__global__ void sum_shares(long n, const float *x, double *block_sums)
{
    long head = (long)(-(size_t)x % sizeof(VECTOR) / sizeof(float));
    head = head < n ? head : n;
    long vectors = (n - head) / lanes, tail = head + vectors * lanes;
    long own = (long)blockIdx.x * BLOCK + threadIdx.x;
    float sum = (own < head ? squares(x[own]) : 0) + (tail + own < n ? squares(x[tail + own]) : 0);
    for (long i = own; i < vectors; i += (long)gridDim.x * BLOCK)
        sum += squares(((const VECTOR *)(x + head))[i]);
    store_block_sum(sum, &block_sums[blockIdx.x]);
}

__global__ void sum_blocks(long count, const double *block_sums, double *sum)
{
    double own = 0;
    for (long i = threadIdx.x; i < count; i += BLOCK)
        own += block_sums[i];
    store_block_sum(own, sum);
}
