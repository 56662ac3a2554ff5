/* cuBLAS as a program would call it, with the algorithm left to the library. */
#include "../../common/cublas_handle.h"
#include "cublas_terms.h"

void kernel(long m, long n, long k, T alpha, const T *a, long lda, const T *b, long ldb, T beta,
            T *c, long ldc, void *work, void *stream)
{
    _Alignas(element) scale alpha_value = FROM_T(alpha), beta_value = FROM_T(beta);
    cublasStatus_t status = set_up(stream, work);
    if (!status)
        status =
            cublasGemmEx(handle, b_operation, a_operation, (int)n, (int)m, (int)k, &alpha_value, b,
                         ELEMENT_TYPE, (int)ldb, a, ELEMENT_TYPE, (int)lda, &beta_value, c,
                         ELEMENT_TYPE, (int)ldc, COMPUTE_TYPE, CUBLAS_GEMM_DEFAULT);
    report(status);
}
