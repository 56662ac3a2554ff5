/* TMA, and cuBLASLt in fp8, take only matrices whose rows all start at multiples of 16 bytes. gemm
 * takes any address and any stride, so such a kernel works on a copy, in `work`, of each matrix
 * that is not aligned. The length of a row must be a multiple of 16 bytes. This is C, and C++ too.
 */
#pragma once

#include <cuda.h>
#include <dlfcn.h>
#include <string.h>

enum { ROW_ALIGNMENT = 16, COPY_ALIGNMENT = 256 };

/* A matrix on the GPU, as it lies in memory. */
struct rows {
    char *data;
    size_t count, bytes, stride_bytes;
};

static inline struct rows rows_of(const void *data, long rows, long columns, long stride,
                                  size_t element_bytes, int transposed)
{
    struct rows stored = {(char *)data, (size_t)(transposed ? columns : rows),
                          (size_t)(transposed ? rows : columns) * element_bytes,
                          (size_t)stride * element_bytes};
    return stored;
}

/* Returns the matrix if it is aligned. If not, returns a place for its copy at `*work`, which it
 * moves on by the copy's size, rounded up to COPY_ALIGNMENT. */
static inline struct rows rows_aligned(struct rows x, char **work)
{
    if (((size_t)x.data | x.stride_bytes) % ROW_ALIGNMENT == 0)
        return x;
    struct rows copy = {*work, x.count, x.bytes, x.bytes};
    *work += (x.count * x.bytes + COPY_ALIGNMENT - 1) / COPY_ALIGNMENT * COPY_ALIGNMENT;
    return copy;
}

/* Copies a matrix, unless the two are the same. Returns 0 if the driver refuses. The driver's
 * function is looked up, as a machine with no toolkit may have no libcuda.so to link against. */
static inline int rows_copy(struct rows to, struct rows from, void *stream)
{
    if (to.data == from.data)
        return 1;
    typedef CUresult copy_function(const CUDA_MEMCPY2D *, CUstream);
    void *driver = dlopen("libcuda.so.1", RTLD_NOW);
    copy_function *start = driver ? (copy_function *)dlsym(driver, "cuMemcpy2DAsync_v2") : NULL;
    CUDA_MEMCPY2D copy;
    memset(&copy, 0, sizeof copy);
    copy.srcMemoryType = copy.dstMemoryType = CU_MEMORYTYPE_DEVICE;
    copy.srcDevice = (CUdeviceptr)from.data;
    copy.srcPitch = from.stride_bytes;
    copy.dstDevice = (CUdeviceptr)to.data;
    copy.dstPitch = to.stride_bytes;
    copy.WidthInBytes = from.bytes;
    copy.Height = from.count;
    return start && start(&copy, (CUstream)stream) == CUDA_SUCCESS;
}
