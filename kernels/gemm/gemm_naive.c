/* The definition as it stands, which is also the op's reference: a dot product for each element of
 * C. It walks down the columns of B, and so touches a new cache line for each term. */
#include "reference.c" /* NOLINT(bugprone-suspicious-include) */

void kernel(long m, long n, long k, T alpha, const T *a, long lda, const T *b, long ldb, T beta,
            T *c, long ldc, void *work)
{
    (void)work;
    reference(m, n, k, alpha, a, lda, b, ldb, beta, c, ldc);
}
