/* cuBLAS as a program would call it, with the algorithm left to the library. */
#include "cublas_terms.h"

static cublasHandle_t handle;

/* Setting the stream resets the workspace, so the order matters. Without the math mode, cuBLAS may
 * add up the parts of a split k in 16 bits. */
static cublasStatus_t set_up(cudaStream_t stream, void *work)
{
    cublasStatus_t status = handle ? CUBLAS_STATUS_SUCCESS : cublasCreate(&handle);
    if (!status)
        status = cublasSetMathMode(handle, CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION);
    if (!status)
        status = cublasSetStream(handle, stream);
    return status ? status : cublasSetWorkspace(handle, work, WORKSPACE_BYTES);
}

void kernel(long m, long n, long k, T alpha, const T *a, long lda, const T *b, long ldb, T beta,
            T *c, long ldc, void *work, void *stream)
{
    scale alpha_value = FROM_T(alpha), beta_value = FROM_T(beta);
    cublasStatus_t status = set_up(stream, work);
    if (!status)
        status =
            cublasGemmEx(handle, b_operation, a_operation, (int)n, (int)m, (int)k, &alpha_value, b,
                         ELEMENT_TYPE, (int)ldb, a, ELEMENT_TYPE, (int)lda, &beta_value, c,
                         ELEMENT_TYPE, (int)ldc, COMPUTE_TYPE, CUBLAS_GEMM_DEFAULT);
    if (status)
        hone_refuse("cuBLAS: %s", cublasGetStatusString(status));
}
