/* gemm for a span of shapes whose B stays in L2. There are no cache blocks, and a tile of every
 * size is compiled in, so a call has little to work out, and threads can share the rows evenly. */
#include "any_product.h"

/* Rows are shared out singly, and columns by the vector. */
SEPARATE static void multiply_in_team(struct product whole)
{
    int cuts_n =
        SPLIT == SPLIT_N || (SPLIT != SPLIT_M && whole.n > 4 * whole.m && whole.n >= THREADS * NR);
    long size = cuts_n ? round_up(ceil_div(whole.n, THREADS), WIDTH) : ceil_div(whole.m, THREADS);
#pragma omp parallel for schedule(static) num_threads(THREADS) firstprivate(whole, cuts_n, size)
    for (long index = 0; index < THREADS; index++) {
        if (index * size >= (cuts_n ? whole.n : whole.m))
            continue;
        struct product share = cuts_n ? part_of(whole, 0, index * size, 0, whole.m, size, whole.k)
                                      : part_of(whole, index * size, 0, 0, size, whole.n, whole.k);
        multiply_any(&share);
    }
}

void kernel(long m, long n, long k, T alpha, const T *a, long lda, const T *b, long ldb, T beta,
            T *c, long ldc, void *work)
{
    (void)work;
    if (alpha_is_zero(alpha))
        scale_output(m, n, beta, c, ldc);
    else if (THREADS == 1)
        multiply_any(&(struct product){m, n, k, alpha, beta, a, b, c, lda, ldb, ldc});
    else
        multiply_in_team((struct product){m, n, k, alpha, beta, a, b, c, lda, ldb, ldc});
}
