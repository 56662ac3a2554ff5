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

cublasStatus_t cublasGemmStridedBatchedEx(cublasHandle_t handle, cublasOperation_t transa,
                                          cublasOperation_t transb, int m, int n, int k,
                                          const void *alpha, const void *A, cudaDataType Atype,
                                          int lda, long long strideA, const void *B,
                                          cudaDataType Btype, int ldb, long long strideB,
                                          const void *beta, void *C, cudaDataType Ctype, int ldc,
                                          long long strideC, int batchCount,
                                          cublasComputeType_t computeType, cublasGemmAlgo_t algo)
{
    long long bytes = Ctype == CUDA_R_32F ? 4 : Ctype == CUDA_C_64F ? 16 : 8;
    cublasStatus_t status =
        Atype == Ctype && Btype == Ctype ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_NOT_SUPPORTED;
    for (long long i = 0; !status && i < batchCount; i++)
        status = cublasGemmEx(handle, transa, transb, m, n, k, alpha,
                              (const char *)A + i * strideA * bytes, Atype, lda,
                              (const char *)B + i * strideB * bytes, Btype, ldb, beta,
                              (char *)C + i * strideC * bytes, Ctype, ldc, computeType, algo);
    return status;
}

static cublasComputeType_t compute_type_of(cudaDataType type)
{
    return type == CUDA_R_64F || type == CUDA_C_64F ? CUBLAS_COMPUTE_64F : CUBLAS_COMPUTE_32F;
}

/* Only with the strides of 1 that hone uses. */
static cublasStatus_t gemv(cublasHandle_t handle, cudaDataType type, cublasOperation_t trans, int m,
                           int n, const void *alpha, const void *A, int lda, const void *x,
                           int incx, const void *beta, void *y, int incy)
{
    if (incx != 1 || incy != 1)
        return CUBLAS_STATUS_NOT_SUPPORTED;
    int outputs = trans == CUBLAS_OP_N ? m : n, terms = trans == CUBLAS_OP_N ? n : m;
    return cublasGemmEx(handle, trans, CUBLAS_OP_N, outputs, 1, terms, alpha, A, type, lda, x, type,
                        terms, beta, y, type, outputs, compute_type_of(type), CUBLAS_GEMM_DEFAULT);
}

/* C may be an operand too, but only one that is stored just as C is. */
static cublasStatus_t geam(cublasHandle_t handle, cudaDataType type, cublasOperation_t transa,
                           cublasOperation_t transb, int m, int n, const void *alpha, const void *A,
                           int lda, const void *beta, const void *B, int ldb, void *C, int ldc)
{
    if (!handle)
        return CUBLAS_STATUS_NOT_INITIALIZED;
    if ((C == A && (lda != ldc || transa != CUBLAS_OP_N)) ||
        (C == B && (ldb != ldc || transb != CUBLAS_OP_N)))
        return CUBLAS_STATUS_INVALID_VALUE;
    if (transb != CUBLAS_OP_N)
        return CUBLAS_STATUS_NOT_SUPPORTED;
    struct matrix a = operand(A, type, m, n, lda, transa);
    struct product product = {a,
                              a,
                              operand(B, type, m, n, ldb, transb),
                              operand(C, type, m, n, ldc, CUBLAS_OP_N),
                              .compute = compute_type_of(type),
                              .has_no_b = true};
    return product_enqueue(product, alpha, beta, handle->stream);
}

/* NOLINTBEGIN(bugprone-macro-parentheses): `element` is a type. */
#define DEFINE_GEMV(name, element, type)                                                           \
    cublasStatus_t name(cublasHandle_t handle, cublasOperation_t trans, int m, int n,              \
                        const element *alpha, const element *A, int lda, const element *x,         \
                        int incx, const element *beta, element *y, int incy)                       \
    {                                                                                              \
        return gemv(handle, type, trans, m, n, alpha, A, lda, x, incx, beta, y, incy);             \
    }

#define DEFINE_GEAM(name, element, type)                                                           \
    cublasStatus_t name(cublasHandle_t handle, cublasOperation_t transa, cublasOperation_t transb, \
                        int m, int n, const element *alpha, const element *A, int lda,             \
                        const element *beta, const element *B, int ldb, element *C, int ldc)       \
    {                                                                                              \
        return geam(handle, type, transa, transb, m, n, alpha, A, lda, beta, B, ldb, C, ldc);      \
    }

/* A vector with a stride is a matrix of one row. */
#define DEFINE_COPY(name, element, type)                                                           \
    cublasStatus_t name(cublasHandle_t handle, int n, const element *x, int incx, element *y,      \
                        int incy)                                                                  \
    {                                                                                              \
        const element one = 1, zero = 0;                                                           \
        return geam(handle, type, CUBLAS_OP_N, CUBLAS_OP_N, 1, n, &one, x, incx, &zero, y, incy,   \
                    y, incy);                                                                      \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

DEFINE_GEMV(cublasSgemv_v2, float, CUDA_R_32F)
DEFINE_GEMV(cublasDgemv_v2, double, CUDA_R_64F)
DEFINE_GEMV(cublasCgemv_v2, cuComplex, CUDA_C_32F)
DEFINE_GEMV(cublasZgemv_v2, cuDoubleComplex, CUDA_C_64F)
DEFINE_GEAM(cublasSgeam, float, CUDA_R_32F)
DEFINE_GEAM(cublasDgeam, double, CUDA_R_64F)
DEFINE_COPY(cublasScopy_v2, float, CUDA_R_32F)
DEFINE_COPY(cublasDcopy_v2, double, CUDA_R_64F)
