/* gevm is checked as a product of matrices, with x and y as rows. */
#define TRANS_A 0
#define TRANS_B 0
#define OUTPUT_IS_VECTOR 1
#include "../common/product_check.h"

void prepare(long m, long n, T alpha, T *a, long lda, T *x, T beta, T *y, int round,
             unsigned long seed)
{
    prepare_product(&(struct product){1, n, m, alpha, x, m, a, lda, beta, y, n, round, seed});
}

int check(long m, long n, T alpha, const T *a, long lda, const T *x, T beta, const T *y, int round,
          unsigned long seed, char *message)
{
    struct product product = {1, n, m, alpha, x, m, a, lda, beta, y, n, round, seed};
    return check_product(&product, message);
}
