/* To cuBLAS, A is stored transposed, which makes x A its plain gemv. */
#include "../../common/cublas_gemv.h"

void kernel(long m, long n, T alpha, const T *a, long lda, const T *x, T beta, T *y, void *work,
            void *stream)
{
    multiply(CUBLAS_OP_N, m, n, alpha, a, lda, x, beta, y, work, stream);
}
