/* gemm built for one shape. The tiles at the edges of C then have code of their own, with masks, so
 * nothing needs padding, and an operand is packed only where that pays. */

/* C is prefetched only if it is large enough for a block of B to push it out of L2. */
#define PREFETCH_C (1L * SHAPE_M * SHAPE_N > (256 << 10) / DTYPE_BYTES)
#include "blocks.h"

enum {
    LAST_ROWS = SHAPE_M % MR,
    LAST_COLUMNS = SHAPE_N % NR,
};

/* Goes along a strip of `rows` rows: whole tiles, and then a narrower one at the edge of C. */
static INLINED void multiply_rows(struct product *strip, struct block_prefetch *next_block,
                                  int rows)
{
    for (long left = strip->n; SHAPE_N >= NR && left >= NR; left -= NR) {
        multiply_tile(strip, next_block, rows, NR, rows, NR);
        strip->b += PACK_B ? b_panel_size(strip->k) : b_offset(0, NR, strip->ldb);
        strip->c += NR;
    }
    if (LAST_COLUMNS && strip->n % NR)
        multiply_tile(strip, next_block, rows, LAST_COLUMNS, rows, LAST_COLUMNS);
}

SEPARATE static void multiply_strip(struct product *strip, struct block_prefetch *next_block)
{
    struct block_prefetch moved = *next_block; /* A local copy can stay in registers. */
    if (SHAPE_M >= MR && (!LAST_ROWS || strip->m == MR))
        multiply_rows(strip, &moved, MR);
    else
        multiply_rows(strip, &moved, LAST_ROWS);
    if (PREFETCH_BLOCK)
        *next_block = moved;
}

void kernel(long m, long n, long k, T alpha, const T *a, long lda, const T *b, long ldb, T beta,
            T *c, long ldc, void *work)
{
    (void)m, (void)n, (void)k;
    multiply_in_team(
        (struct product){SHAPE_M, SHAPE_N, SHAPE_K, alpha, beta, a, b, c, lda, ldb, ldc}, work);
}
