/* Register tiles of every height and width, for a build that does not know m or n. The edges of C
 * then need no padding, and waste no multiply-adds but those of one masked vector.
 *
 * Needs the macros of packing.h, with ANY_WIDTH 1 and NV at most 5, and:
 *   MOST_SUMS  The most vectors of sums in a tile. A narrow tile may be higher than a wide one.
 * Provides highest_tile and multiply_tiles. Only the tiles that a build can reach are compiled. */
#pragma once

#include "packing.h"

/* A width is a number of vectors, of which the last is masked. This one stands for any number of
 * whole tiles side by side. */
enum { WHOLE_TILES = 0 };

static INLINED int highest_tile(int width)
{
    int rows = MOST_SUMS / PARTS / (width == WHOLE_TILES ? NV : width);
    return rows < MR ? rows : MR;
}

static INLINED void multiply_strips(struct product strip, struct block_prefetch *next_block,
                                    int rows, int width)
{
    struct block_prefetch moved = {0}; /* A local copy can stay in registers. */
    if (PREFETCH_BLOCK)
        moved = *next_block;
    do {
        struct product tile = strip;
        if (width != WHOLE_TILES)
            multiply_tile(&tile, &moved, rows, width * SPAN, rows, tile.n);
        for (; width == WHOLE_TILES && tile.n > 0; tile.n -= NR, tile.c += NR) {
            multiply_tile(&tile, &moved, rows, NR, rows, NR);
            tile.b += PACK_B ? b_panel_size(tile.k) : b_offset(0, NR, tile.ldb);
        }
        strip.a += a_offset(rows, 0, strip.lda);
        strip.c += rows * strip.ldc;
    } while ((strip.m -= rows) > 0);
    if (PREFETCH_BLOCK)
        *next_block = moved;
}

/* Each size is a function of its own, which has all the registers, and is quick to compile. */
#define DEFINE_TILE(rows, width)                                                                   \
    SEPARATE static void tiles_##rows##_by_##width(const struct product *x,                        \
                                                   struct block_prefetch *next_block)              \
    {                                                                                              \
        if ((width) <= NV && (rows) <= MR)                                                         \
            multiply_strips(*x, next_block, rows, width);                                          \
    }
#define CALL_TILE(rows, wide)                                                                      \
    case rows:                                                                                     \
        if ((wide) <= NV && (rows) <= MR && (rows)*PARTS * ((wide) ? (wide) : NV) <= MOST_SUMS)    \
            tiles_##rows##_by_##wide(x, next_block);                                               \
        return;
#define EACH_TILE(each, width)                                                                     \
    each(1, width) each(2, width) each(3, width) each(4, width) each(5, width) each(6, width)      \
        each(7, width) each(8, width) each(9, width) each(10, width) each(11, width)               \
            each(12, width)
#define EACH_WIDTH(each) each(0) each(1) each(2) each(3) each(4) each(5)
#define DEFINE_WIDTH(width) EACH_TILE(DEFINE_TILE, width)
#define CALL_WIDTH(wide)                                                                           \
    if (width == (wide))                                                                           \
        switch (rows) {                                                                            \
            EACH_TILE(CALL_TILE, wide)                                                             \
        default:                                                                                   \
            return;                                                                                \
        }

EACH_WIDTH(DEFINE_WIDTH)

/* Computes x in tiles of one size. `rows` must divide x->m, or equal it if A is packed, and be at
 * most highest_tile(width) and
 * 12. x->n must be a multiple of NR for WHOLE_TILES, and otherwise reach into the last vector. */
static INLINED void multiply_tiles(const struct product *x, struct block_prefetch *next_block,
                                   long rows, long width)
{
    EACH_WIDTH(CALL_WIDTH)
}
