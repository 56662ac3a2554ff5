/* Checks gemm's result exactly, by the test in product_check.h. */
#define OUTPUT_IS_VECTOR 0
#include "../common/product_check.h"

void prepare(long m, long n, long k, T alpha, T *a, long lda, T *b, long ldb, T beta, T *c,
             long ldc, int round, unsigned long seed)
{
    prepare_product(&(struct product){m, n, k, alpha, a, lda, b, ldb, beta, c, ldc, round, seed});
}

int check(long m, long n, long k, T alpha, const T *a, long lda, const T *b, long ldb, T beta,
          const T *c, long ldc, int round, unsigned long seed, char *message)
{
    struct product x = {m, n, k, alpha, a, lda, b, ldb, beta, c, ldc, round, seed};
    return check_product(&x, message);
}
