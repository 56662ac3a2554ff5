/* The handle that a kernel keeps for its calls into cuBLAS. */
#pragma once

#include "cublas_types.h"

static cublasHandle_t handle;

/* Readies the handle for a call. The stream is set before the workspace, as setting it resets
 * the workspace. Without the math mode, cuBLAS may add up the parts of a split k in 16 bits. */
static inline cublasStatus_t set_up(cudaStream_t stream, void *work)
{
    cublasStatus_t status = handle ? CUBLAS_STATUS_SUCCESS : cublasCreate(&handle);
    if (!status)
        status = cublasSetMathMode(handle, CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION);
    if (!status)
        status = cublasSetStream(handle, stream);
    return status ? status : cublasSetWorkspace(handle, work, WORKSPACE_BYTES);
}

static inline void report(cublasStatus_t status)
{
    if (status)
        hone_refuse("cuBLAS: %s", cublasGetStatusString(status));
}
