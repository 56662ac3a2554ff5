/* As much of CUDA's runtime as the host half of an exported file calls. emulated.py puts names in
 * quotes where entries and constants stood, and answers the three hooks. */
#pragma once

#include <stddef.h>

struct dim3 {
    unsigned x, y, z;
    dim3(unsigned first, unsigned second, unsigned third) : x(first), y(second), z(third)
    {
    }
};

typedef void *cudaStream_t;
typedef int cudaError_t;
enum { cudaSuccess, cudaErrorInvalidValue, cudaMemcpyDefault };
enum { cudaFuncAttributeMaxDynamicSharedMemorySize = 8 };

struct cudaFuncAttributes {
    size_t sharedSizeBytes;
    int maxDynamicSharedSizeBytes;
};

extern "C" {
int (*on_set_attribute)(const char *entry, int attribute, int value);
int (*on_copy)(const char *symbol, const void *from, size_t bytes, cudaStream_t stream);
int (*on_launch)(const char *entry, const unsigned *sizes, void **values, cudaStream_t stream);
}

/* As for an entry with no static shared memory. */
inline cudaError_t cudaFuncGetAttributes(cudaFuncAttributes *attributes, const char *)
{
    *attributes = {0, 48 << 10};
    return cudaSuccess;
}

inline cudaError_t cudaFuncSetAttribute(const char *entry, int attribute, int value)
{
    return on_set_attribute(entry, attribute, value);
}

inline cudaError_t cudaMemcpyToSymbolAsync(const char *symbol, const void *from, size_t bytes,
                                           size_t, int, cudaStream_t stream)
{
    return on_copy(symbol, from, bytes, stream);
}

inline cudaError_t cudaLaunchKernel(const char *entry, dim3 grid, dim3 block, void **values,
                                    size_t shared_bytes, cudaStream_t stream)
{
    unsigned sizes[] = {grid.x, grid.y, grid.z, block.x, block.y, block.z, (unsigned)shared_bytes};
    return on_launch(entry, sizes, values, stream);
}
