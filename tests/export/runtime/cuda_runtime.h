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

enum { cudaLaunchAttributeClusterDimension = 4 };

struct cudaLaunchAttribute {
    int id;
    struct {
        struct {
            unsigned x, y, z;
        } clusterDim;
    } val;
};

struct cudaLaunchConfig_t {
    dim3 gridDim, blockDim;
    size_t dynamicSmemBytes;
    cudaStream_t stream;
    cudaLaunchAttribute *attrs;
    unsigned numAttrs;
};

inline cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t *config, const void *entry,
                                       void **values)
{
    dim3 grid = config->gridDim, block = config->blockDim;
    auto cluster = config->numAttrs ? config->attrs->val.clusterDim
                                    : decltype(config->attrs->val.clusterDim){1, 1, 1};
    unsigned sizes[] = {grid.x,
                        grid.y,
                        grid.z,
                        block.x,
                        block.y,
                        block.z,
                        (unsigned)config->dynamicSmemBytes,
                        cluster.x,
                        cluster.y,
                        cluster.z};
    return on_launch((const char *)entry, sizes, values, config->stream);
}
