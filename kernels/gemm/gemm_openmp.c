/* The loop tiling of gemm_tiled.c, with the tiles of C shared out among threads. */
#include "parallel_tiles.h"

void kernel(long m, long n, long k, T alpha, const T *a, long lda, const T *b, long ldb, T beta,
            T *c, long ldc, void *work)
{
    (void)work;
    struct product whole = {m, n, k, alpha, beta, a, b, c, lda, ldb, ldc};
    multiply_tiles_in_parallel(whole, add_product);
}
