/* gemv is checked as a product of matrices, with x and y as columns. */
#define TRANS_A 0
#define TRANS_B 0
#define OUTPUT_IS_VECTOR 1
#include "../common/product_check.h"

void prepare(long m, long n, T alpha, T *a, long lda, T *x, T beta, T *y, int round,
             unsigned long seed)
{
    prepare_product(&(struct product){m, 1, n, alpha, a, lda, x, 1, beta, y, 1, round, seed});
}

int check(long m, long n, T alpha, const T *a, long lda, const T *x, T beta, const T *y, int round,
          unsigned long seed, char *message)
{
    struct product product = {m, 1, n, alpha, a, lda, x, 1, beta, y, 1, round, seed};
    return check_product(&product, message);
}
