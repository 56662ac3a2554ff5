/* The plain loops, cut into square tiles so that a tile of each matrix stays in the cache while it
 * is used TILE times over. One thread, and whatever the compiler makes of the inner loop. */
#include "tiles.h"

void kernel(long m, long n, long k, T alpha, const T *a, long lda, const T *b, long ldb, T beta,
            T *c, long ldc, void *work)
{
    (void)work;
    struct product whole = {m, n, k, alpha, beta, a, b, c, lda, ldb, ldc};
    for (long i = 0; i < m; i += TILE)
        for (long j = 0; j < n; j += TILE)
            multiply_tile(whole, i, j, add_product);
}
