/* What syrk computes, with no thought for speed. */
#include "triangle.h"

void reference(long n, long k, T alpha, const T *a, long lda, T beta, T *c, long ldc)
{
    if (alpha_is_zero(alpha)) {
        scale_triangle(n, beta, c, ldc);
        return;
    }
    for (long i = 0; i < n; i++) {
        for (long j = first_column(i); j < end_column(i, n); j++) {
            number sum = 0;
            for (long p = 0; p < k; p++)
                sum += times(number_of(a[a_offset(i, p, lda)]), number_of(a[a_offset(j, p, lda)]));
            update(&c[i * ldc + j], alpha, sum, beta);
        }
    }
}
