/* The plain loops, cut into square tiles so that a tile of each matrix stays in the cache while it
 * is used TILE times over. One thread, and whatever the compiler makes of the inner loop. */
#include "operands.h"

void kernel(long m, long n, long k, T alpha, const T *restrict a, long lda, const T *restrict b,
            long ldb, T beta, T *restrict c, long ldc, void *work)
{
    (void)work;
    for (long i = 0; i < m; i++)
        for (long j = 0; j < n; j++)
            c[i * ldc + j] = scaled(beta, &c[i * ldc + j]);

    for (long i0 = 0; i0 < m; i0 += TILE)
        for (long p0 = 0; p0 < k; p0 += TILE)
            for (long j0 = 0; j0 < n; j0 += TILE)
                for (long i = i0; i < lesser(i0 + TILE, m); i++)
                    for (long p = p0; p < lesser(p0 + TILE, k); p++) {
                        T scale = alpha * a[a_offset(i, p, lda)];
                        for (long j = j0; j < lesser(j0 + TILE, n); j++)
                            c[i * ldc + j] += scale * b[b_offset(p, j, ldb)];
                    }
}
