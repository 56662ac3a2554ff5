/* gemm_tiled on every core: the tiles of C do not depend on each other, so threads share them out.
 */
#include "tiles.h"

void kernel(long m, long n, long k, T alpha, const T *a, long lda, const T *b, long ldb, T beta,
            T *c, long ldc, void *work)
{
    (void)work;
    struct product whole = {m, n, k, alpha, beta, a, b, c, lda, ldb, ldc};
#pragma omp parallel for collapse(2) schedule(static)
    for (long i = 0; i < m; i += TILE)
        for (long j = 0; j < n; j += TILE)
            multiply_tile(whole, i, j, add_product);
}
