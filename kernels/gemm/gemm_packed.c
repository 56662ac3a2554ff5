/* gemm at the speed of the FMA units, in one build for every shape. Both operands are packed, so
 * the micro-kernel reads two plain streams, and what sticks out of them is padded with zeros. */
#define PACK_A 1
#define PACK_B 1
#define FOLD 1
#define PREFETCH_BLOCK 0
#define PREFETCH_ROWS 0
#define PREFETCH_C 1
#include "blocks.h"

SEPARATE static void multiply_strip(struct product *strip, struct block_prefetch *next_block)
{
    long left = strip->n;
    for (; left >= NR; left -= NR, strip->b += b_panel_size(strip->k), strip->c += NR)
        multiply_tile(strip, next_block, MR, NR, strip->m, NR);
    for (; left > 0; left -= WIDTH, strip->b += WIDTH, strip->c += WIDTH)
        multiply_tile(strip, next_block, MR, WIDTH, strip->m, left);
}

void kernel(long m, long n, long k, T alpha, const T *a, long lda, const T *b, long ldb, T beta,
            T *c, long ldc, void *work)
{
    multiply_in_team((struct product){m, n, k, alpha, beta, a, b, c, lda, ldb, ldc}, work);
}
