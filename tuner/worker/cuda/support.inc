/* The source of hone's own GPU kernels, which NVRTC builds for each card. The including file
 * defines SUPPORT to make a string of it. support.h says what they are for. */
/* clang-format off */
SUPPORT(
typedef unsigned long long word;

/* The vectors are all zeros, which the compiler cannot know, so it must keep every load. */
extern "C" __global__ void hone_read(const uint4 *vectors, long count, word *sink)
{
    unsigned seen = 0;
    for (long i = blockIdx.x * (long)blockDim.x + threadIdx.x; i < count;
         i += (long)gridDim.x * blockDim.x) {
        uint4 vector = vectors[i];
        seen |= vector.x | vector.y | vector.z | vector.w;
    }
    if (seen)
        *sink = seen;
}

/* Each step can be undone, so two values at one position never give the same result. */
__device__ word scramble(word value, long position)
{
    value += position * 0x9e3779b97f4a7c15ULL;
    value = (value ^ value >> 32) * 0xd6e8feb86659fd93ULL;
    value = (value ^ value >> 32) * 0xd6e8feb86659fd93ULL;
    return value ^ value >> 32;
}

extern "C" __global__ void hone_checksum(const word *words, long bytes, word *total)
{
    long first = blockIdx.x * (long)blockDim.x + threadIdx.x, count = bytes / 8;
    word sum = 0;
    for (long i = first; i < count; i += (long)gridDim.x * blockDim.x)
        sum += scramble(words[i], i);
    if (first < bytes % 8)
        sum += scramble(((const unsigned char *)(words + count))[first], count + first);
    atomicAdd(total, sum);
}
)
/* clang-format on */
