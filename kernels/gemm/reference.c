/* What gemm computes, with no thought for speed. */
#include "operands.h"

void reference(long m, long n, long k, T alpha, const T *a, long lda, const T *b, long ldb, T beta,
               T *c, long ldc)
{
    for (long i = 0; i < m; i++) {
        for (long j = 0; j < n; j++) {
            real sum = 0;
            for (long p = 0; p < k; p++)
                sum += FROM_T(a[a_offset(i, p, lda)]) * FROM_T(b[b_offset(p, j, ldb)]);
            c[i * ldc + j] = TO_T(FROM_T(alpha) * sum + scaled(beta, &c[i * ldc + j]));
        }
    }
}
