/* Stands in for libcudart, so that the host's half of what nvcc builds can run. Copies and fills go
 * to the emulated driver. A launch is written to the trace and refused, as its code is a real
 * GPU's. */
#include <cuda_runtime_api.h>
#include <stdio.h>
#include <string.h>

#include "tests/cuda_emulator/driver/context.h"

static cudaError_t last_error;

static struct {
    dim3 grid, block;
    size_t shared_bytes;
    void *stream;
} pushed;

/* The runtime's codes are the driver's, for all that happens here. */
static cudaError_t noted(CUresult result)
{
    last_error = result ? (cudaError_t)result : last_error;
    return (cudaError_t)result;
}

cudaError_t cudaGetLastError(void)
{
    cudaError_t error = last_error;
    last_error = cudaSuccess;
    return error;
}

const char *cudaGetErrorString(cudaError_t error)
{
    const char *text = "unrecognized error code";
    cuGetErrorString((CUresult)error, &text);
    return text;
}

cudaError_t cudaGetDevice(int *device)
{
    *device = 0;
    return cudaSuccess;
}

cudaError_t cudaDeviceGetAttribute(int *value, enum cudaDeviceAttr attr, int device)
{
    return noted(cuDeviceGetAttribute(value, (CUdevice_attribute)attr, device));
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t *pStream, unsigned flags)
{
    return noted(cuStreamCreate(pStream, flags));
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream)
{
    return noted(cuStreamSynchronize(stream));
}

cudaError_t cudaMemsetAsync(void *devPtr, int value, size_t count, cudaStream_t stream)
{
    return noted(cuMemsetD8Async((uintptr_t)devPtr, (unsigned char)value, count, stream));
}

cudaError_t cudaMemcpyAsync(void *dst, const void *src, size_t count, enum cudaMemcpyKind kind,
                            cudaStream_t stream)
{
    return noted(kind == cudaMemcpyDeviceToDevice
                     ? cuMemcpyDtoDAsync((uintptr_t)dst, (uintptr_t)src, count, stream)
                     : CUDA_ERROR_NOT_SUPPORTED);
}

cudaError_t cudaGetDriverEntryPointByVersion(const char *symbol, void **funcPtr,
                                             unsigned cudaVersion, unsigned long long flags,
                                             enum cudaDriverEntryPointQueryResult *driverStatus)
{
    (void)cudaVersion, (void)flags;
    bool is_known = strcmp(symbol, "cuTensorMapEncodeTiled") == 0;
    *funcPtr = is_known ? __extension__(void *) cuTensorMapEncodeTiled : NULL;
    *driverStatus = is_known ? cudaDriverEntryPointSuccess : cudaDriverEntryPointSymbolNotFound;
    return cudaSuccess;
}

cudaError_t cudaFuncSetAttribute(const void *func, enum cudaFuncAttribute attr, int value)
{
    (void)func;
    bool is_too_much =
        attr == cudaFuncAttributeMaxDynamicSharedMemorySize &&
        value > device_attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN);
    return noted(is_too_much ? CUDA_ERROR_INVALID_VALUE : CUDA_SUCCESS);
}

static cudaError_t refuse_launch(dim3 grid, dim3 block, size_t shared_bytes)
{
    char name[64];
    snprintf(name, sizeof name, "launch:%ux%u", grid.x * grid.y * grid.z,
             block.x * block.y * block.z);
    context_trace(name, shared_bytes);
    return noted(CUDA_ERROR_NO_BINARY_FOR_GPU);
}

cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t *config, const void *func, void **args)
{
    (void)func, (void)args;
    return refuse_launch(config->gridDim, config->blockDim, config->dynamicSmemBytes);
}

cudaError_t cudaLaunchKernel(const void *func, dim3 gridDim, dim3 blockDim, void **args,
                             size_t sharedMem, cudaStream_t stream)
{
    (void)func, (void)args, (void)stream;
    return refuse_launch(gridDim, blockDim, sharedMem);
}

/* The code that nvcc writes calls the rest, which no public header declares for C. */
#pragma GCC diagnostic ignored "-Wmissing-prototypes"

unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared_bytes, void *stream)
{
    pushed.grid = grid;
    pushed.block = block;
    pushed.shared_bytes = shared_bytes;
    pushed.stream = stream;
    return 0;
}

cudaError_t __cudaPopCallConfiguration(dim3 *grid, dim3 *block, size_t *shared_bytes, void **stream)
{
    *grid = pushed.grid;
    *block = pushed.block;
    *shared_bytes = pushed.shared_bytes;
    *stream = pushed.stream;
    return cudaSuccess;
}

cudaError_t __cudaLaunchKernel(const void *kernel, dim3 grid, dim3 block, void **args,
                               size_t shared_bytes, cudaStream_t stream)
{
    return cudaLaunchKernel(kernel, grid, block, args, shared_bytes, stream);
}

/* These register the device's code, which is never run. They ignore their arguments. */
static void *ignore(void)
{
    return NULL;
}

#define IGNORED __attribute__((alias("ignore")))
IGNORED void *__cudaRegisterFatBinary(void), *__cudaRegisterFatBinaryEnd(void),
    *__cudaUnregisterFatBinary(void), *__cudaRegisterFunction(void), *__cudaRegisterVar(void),
    *__cudaInitModule(void), *__cudaGetKernel(void);
