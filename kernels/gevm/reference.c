/* What gevm computes, with no thought for speed. */
#include "../common/numbers.h"
#include "../common/zero_alpha.h"

void reference(long m, long n, T alpha, const T *a, long lda, const T *x, T beta, T *y)
{
    if (alpha_is_zero(alpha)) {
        scale_output(1, n, beta, y, n);
        return;
    }
    for (long j = 0; j < n; j++) {
        number sum = 0;
        for (long i = 0; i < m; i++)
            sum += times(a[i * lda + j], x[i]);
        update(&y[j], alpha, sum, beta);
    }
}
