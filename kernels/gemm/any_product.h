/* One product of any shape whose B stays in L2, on one thread. It cuts C into tiles of a few sizes,
 * so that none is a sliver, and runs the code of each size once.
 *
 * Needs the macros of any_tile.h, less those that it defines below. A packed B is on the stack.
 * Provides multiply_any. The caller must test for an alpha of 0. */
#pragma once

#define ANY_WIDTH 1
#define PACK_A 0
#define PACK_B (TRANS_B || FOLD > 1)
#define PREFETCH_A 0
#define PREFETCH_B 0
#define PREFETCH_BLOCK 0
#define PREFETCH_ROWS 0
#define PREFETCH_C 0
#include "any_tile.h"

/* Computes the next `count` rows of x, and moves on past them. */
static INLINED void take_rows(struct product *x, long count, long rows, int width)
{
    x->m = count;
    multiply_tiles(x, 0, rows, width);
    x->a += a_offset(count, 0, x->lda);
    x->c += count * x->ldc;
}

/* A last tile of a few rows has too few sums to keep the FMA units busy, so it shares rows with the
 * one before it. */
static INLINED void multiply_columns(struct product x, int width)
{
    unsigned highest = (unsigned)highest_tile(width), left = (unsigned)x.m;
    if (left > highest) {
        unsigned last = left % highest;
        last += last > 0 && last * PARTS * (width ? width : NV) < 2 * BUSY_SUMS ? highest : 0;
        if (left > last)
            take_rows(&x, left - last, highest, width);
        left = last;
    }
    if (left > highest) {
        take_rows(&x, left / 2, left / 2, width);
        left -= left / 2;
    }
    if (left > 0)
        take_rows(&x, left, left, width);
}

/* Computes the next `count` columns of x, which are at most NR, and moves on past them. */
static INLINED void take_edge(struct product *x, long count)
{
#define TAKE_WIDTH(width)                                                                          \
    if ((width) > 0 && (width) <= NV && ceil_div(count, SPAN) == (width))                          \
        multiply_columns(*x, width);
    x->n = count;
    EACH_WIDTH(TAKE_WIDTH)
    x->b += count;
    x->c += count;
}

SEPARATE static void multiply_any(const struct product *share)
{
    struct product x = *share;
#if PACK_B
    vector panels[ceil_div(x.n, NR) * NV * ceil_div(x.k, FOLD)];
    pack_b((T *)panels, x.b, x.ldb, x.k, x.n);
    x.b = (const T *)panels;
#endif
    long edge = (long)((unsigned long)x.n % NR), whole = x.n - edge;
    /* A tile of one vector needs a load for each multiply-add, so it too takes from the one before.
     */
    if (!PACK_B && NV > 2 && whole > 0 && edge > 0 && edge <= SPAN) {
        whole -= NR;
        edge += NR;
    }
    if (whole > 0) {
        x.n = whole;
        multiply_columns(x, WHOLE_TILES);
        x.b += PACK_B ? whole / NR * b_panel_size(x.k) : whole;
        x.c += whole;
    }
    ROLLED
    for (long count = edge > NR ? NR - SPAN : edge; edge > 0; edge -= count, count = edge)
        take_edge(&x, count);
}
