/* Stands in for libcublas. */
#include <stdlib.h>

#include "tests/cuda_emulator/driver/memory.h"
#include "tests/cuda_emulator/libraries/product.h"

struct cublasContext {
    cudaStream_t stream;
};

cublasStatus_t cublasCreate_v2(cublasHandle_t *handle)
{
    cublasStatus_t status = product_check_context(__func__);
    if (status == CUBLAS_STATUS_SUCCESS && !(*handle = calloc(1, sizeof **handle)))
        return CUBLAS_STATUS_ALLOC_FAILED;
    return status;
}

const char *cublasGetStatusString(cublasStatus_t status)
{
    return product_status_text(status);
}

cublasStatus_t cublasSetStream_v2(cublasHandle_t handle, cudaStream_t streamId)
{
    if (!handle)
        return CUBLAS_STATUS_NOT_INITIALIZED;
    handle->stream = streamId;
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetMathMode(cublasHandle_t handle, cublasMath_t mode)
{
    if (!handle)
        return CUBLAS_STATUS_NOT_INITIALIZED;
    return mode & ~(unsigned)CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION
               ? CUBLAS_STATUS_NOT_SUPPORTED
               : CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetWorkspace_v2(cublasHandle_t handle, void *workspace,
                                     size_t workspaceSizeInBytes)
{
    if (!handle)
        return CUBLAS_STATUS_NOT_INITIALIZED;
    return (uintptr_t)workspace % 256 == 0 &&
                   (workspaceSizeInBytes == 0 || memory_holds(workspace, workspaceSizeInBytes))
               ? CUBLAS_STATUS_SUCCESS
               : CUBLAS_STATUS_INVALID_VALUE;
}

static struct matrix operand(const void *data, cudaDataType type, int height, int width, int stride,
                             cublasOperation_t operation)
{
    bool as_stored = operation == CUBLAS_OP_N;
    return (struct matrix){data,   type,     as_stored ? height : width, as_stored ? width : height,
                           stride, operation};
}

cublasStatus_t cublasGemmEx(cublasHandle_t handle, cublasOperation_t transa,
                            cublasOperation_t transb, int m, int n, int k, const void *alpha,
                            const void *A, cudaDataType Atype, int lda, const void *B,
                            cudaDataType Btype, int ldb, const void *beta, void *C,
                            cudaDataType Ctype, int ldc, cublasComputeType_t computeType,
                            cublasGemmAlgo_t algo)
{
    if (!handle)
        return CUBLAS_STATUS_NOT_INITIALIZED;
    if (algo != CUBLAS_GEMM_DEFAULT)
        return CUBLAS_STATUS_NOT_SUPPORTED;
    struct matrix c = operand(C, Ctype, m, n, ldc, CUBLAS_OP_N);
    struct product product = {operand(A, Atype, m, k, lda, transa),
                              operand(B, Btype, k, n, ldb, transb), c, c, .compute = computeType};
    return product_enqueue(product, alpha, beta, handle->stream);
}
