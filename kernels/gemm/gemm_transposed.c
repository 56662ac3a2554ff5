/* gemm_naive after a transpose of B, which is part of the time. Each dot product then reads two
 * rows, and uses every byte of the lines that it loads. */
#include "operands.h"

void kernel(long m, long n, long k, T alpha, const T *a, long lda, const T *b, long ldb, T beta,
            T *c, long ldc, void *work)
{
    if (alpha_is_zero(alpha)) {
        scale_output(m, n, beta, c, ldc);
        return;
    }
    T *columns = work;
    for (long p = 0; p < k; p++)
        for (long j = 0; j < n; j++)
            columns[j * k + p] = b[b_offset(p, j, ldb)];
    for (long i = 0; i < m; i++) {
        for (long j = 0; j < n; j++) {
            number sum = 0;
            for (long p = 0; p < k; p++)
                sum += times(a[a_offset(i, p, lda)], columns[j * k + p]);
            update(&c[i * ldc + j], alpha, sum, beta);
        }
    }
}
