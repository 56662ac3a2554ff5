/* gemm for a span of shapes, in cache blocks and on threads. It is gemm_direct with a tile compiled
 * in for each remainder of the dims that vary, so B is packed only where that pays, and A never. */
#define ANY_WIDTH 1
#define MOST_SUMS (MR * PARTS * NV)
#define PACK_A 0
#include "any_tile.h"
#include "blocks.h"

static INLINED void multiply_strip_of(struct product *strip, struct block_prefetch *next_block,
                                      long rows)
{
    long edge = (long)((unsigned long)strip->n % NR), whole = strip->n - edge;
    struct product part = *strip;
    part.n = whole;
    if (whole > 0)
        multiply_tiles(&part, next_block, rows, WHOLE_TILES);
    if (edge == 0)
        return;
#ifdef SHAPE_N
    if ((edge = SHAPE_N % NR) == 0)
        return;
#endif
    part.n = edge;
    part.b += PACK_B ? whole / NR * b_panel_size(part.k) : b_offset(0, whole, part.ldb);
    part.c += whole;
    multiply_tiles(&part, next_block, rows, ceil_div(edge, SPAN));
}

static INLINED void multiply_strip(struct product *strip, struct block_prefetch *next_block)
{
#ifdef SHAPE_M
    if (SHAPE_M >= MR && strip->m == MR)
        multiply_strip_of(strip, next_block, MR);
    else
        multiply_strip_of(strip, next_block, SHAPE_M % MR);
#else
    multiply_strip_of(strip, next_block, strip->m);
#endif
}

void kernel(long m, long n, long k, T alpha, const T *a, long lda, const T *b, long ldb, T beta,
            T *c, long ldc, void *work)
{
    multiply_in_team(
        with_fixed_dims((struct product){m, n, k, alpha, beta, a, b, c, lda, ldb, ldc}), work);
}
