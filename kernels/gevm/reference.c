/* What gevm computes, with no thought for speed. */
#include "../common/numbers.h"

void reference(long m, long n, T alpha, const T *a, long lda, const T *x, T beta, T *y)
{
    for (long j = 0; j < n; j++) {
        number sum = 0;
        for (long i = 0; i < m; i++)
            sum += times(a[i * lda + j], x[i]);
        update(&y[j], alpha, sum, beta);
    }
}
