/* cuBLAS's batched gemm as a program would call it, with the algorithm left to the library. */
#include "../../common/cublas_handle.h"
#include "../../gemm/cuda/cublas_terms.h"

void kernel(long batch, long m, long n, long k, T alpha, const T *a, long lda, long stride_a,
            const T *b, long ldb, long stride_b, T beta, T *c, long ldc, long stride_c, void *work,
            void *stream)
{
    _Alignas(element) scale alpha_value = FROM_T(alpha), beta_value = FROM_T(beta);
    cublasStatus_t status = set_up(stream, work);
    if (!status)
        status = cublasGemmStridedBatchedEx(
            handle, b_operation, a_operation, (int)n, (int)m, (int)k, &alpha_value, b, ELEMENT_TYPE,
            (int)ldb, stride_b, a, ELEMENT_TYPE, (int)lda, stride_a, &beta_value, c, ELEMENT_TYPE,
            (int)ldc, stride_c, (int)batch, COMPUTE_TYPE, CUBLAS_GEMM_DEFAULT);
    report(status);
}
