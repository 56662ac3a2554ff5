/* As much of CUDA's runtime as an exported file calls, to run it with a host compiler. Threads run
 * one after another, so it serves only kernels with no barrier. */
#pragma once

#include <cstddef>
#include <cstring>
#include <utility>

#define __global__
#define __device__
#define __constant__

struct dim3 {
    unsigned x, y, z;
    dim3(unsigned first = 1, unsigned second = 1, unsigned third = 1)
        : x(first), y(second), z(third)
    {
    }
};
static dim3 gridDim, blockDim, blockIdx, threadIdx;

typedef void *cudaStream_t;
enum cudaError_t { cudaSuccess, cudaErrorInvalidValue };
enum { cudaMemcpyDefault, cudaFuncAttributeMaxDynamicSharedMemorySize };

struct cudaFuncAttributes {
    size_t sharedSizeBytes;
    int maxDynamicSharedSizeBytes;
};
static int allowed_shared_bytes = 48 << 10;

static inline void __trap()
{
    __builtin_trap();
}

template <class Entry> static cudaError_t cudaFuncGetAttributes(cudaFuncAttributes *to, Entry *)
{
    *to = {0, allowed_shared_bytes};
    return cudaSuccess;
}

template <class Entry> static cudaError_t cudaFuncSetAttribute(Entry *, int, int bytes)
{
    allowed_shared_bytes = bytes;
    return cudaSuccess;
}

template <class Symbol>
static cudaError_t cudaMemcpyToSymbolAsync(Symbol &symbol, const void *from, size_t bytes, size_t,
                                           int, cudaStream_t)
{
    if (bytes > sizeof symbol)
        return cudaErrorInvalidValue;
    memcpy(&symbol, from, bytes);
    return cudaSuccess;
}

template <class... Parameters, size_t... I>
static void run_thread(void (*entry)(Parameters...), void **values, std::index_sequence<I...>)
{
    entry(*static_cast<Parameters *>(values[I])...);
}

template <class... Parameters>
static cudaError_t cudaLaunchKernel(void (*entry)(Parameters...), dim3 grid, dim3 block,
                                    void **values, size_t shared_bytes, cudaStream_t)
{
    if (!grid.x || !block.x || grid.y * grid.z * block.y * block.z != 1 ||
        shared_bytes > (size_t)allowed_shared_bytes)
        return cudaErrorInvalidValue;
    gridDim = grid;
    blockDim = block;
    for (blockIdx.x = 0; blockIdx.x < grid.x; blockIdx.x++)
        for (threadIdx.x = 0; threadIdx.x < block.x; threadIdx.x++)
            run_thread(entry, values, std::index_sequence_for<Parameters...>{});
    return cudaSuccess;
}
