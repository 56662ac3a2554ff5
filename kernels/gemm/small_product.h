/* One product of a fixed shape that fits in the caches, on one thread. Every loop count is a
 * constant.
 *
 * Needs SHAPE_M, SHAPE_N and SHAPE_K, STACK, and the macros of packing.h, less those that it
 * defines below. Provides multiply_small, and with STACK multiply_stacked. The caller must test for
 * an alpha of 0.
 */
#pragma once

#define PACK_A 0
#define PACK_B (TRANS_B || FOLD > 1)
#define PREFETCH_A 0
#define PREFETCH_B 0
#define PREFETCH_BLOCK 0
#define PREFETCH_ROWS 0
#define PREFETCH_C 0
#include "packing.h"
#if STACK
#include "stacked_rows.h"
#endif

/* The leading dims of matrices with no gaps between their rows. */
enum { LDA = TRANS_A ? SHAPE_M : SHAPE_K, LDB = TRANS_B ? SHAPE_K : SHAPE_N, LDC = SHAPE_N };
enum { LAST_ROWS = SHAPE_M % MR, LAST_COLUMNS = SHAPE_N % NR };

static INLINED void multiply_rows(struct product strip, int rows)
{
    ROLLED
    for (int j = 0; j < SHAPE_N / NR; j++) {
        multiply_tile(&strip, 0, rows, NR, rows, NR);
        strip.b += PACK_B ? b_panel_size(SHAPE_K) : NR;
        strip.c += NR;
    }
    if (LAST_COLUMNS)
        multiply_tile(&strip, 0, rows, LAST_COLUMNS, rows, LAST_COLUMNS);
}

static INLINED void multiply_small(T alpha, const T *a, long lda, const T *b, long ldb, T beta,
                                   T *c, long ldc)
{
    vector panels[PACK_B ? (SHAPE_N + NR - 1) / NR * NV * ((SHAPE_K + FOLD - 1) / FOLD) : 1];
    /* A complex scalar takes two vector registers, so it is moved out of them before the tiles
     * start. */
    if (PARTS == 2) {
        alpha = keep_in_gpr(alpha);
        beta = keep_in_gpr(beta);
    }
    struct product strip = {SHAPE_M, SHAPE_N, SHAPE_K, alpha, beta, a, b, c, lda, ldb, ldc};
    if (PACK_B) {
        pack_b((T *)panels, b, ldb, SHAPE_K, SHAPE_N);
        strip.b = (const T *)panels;
    }
    ROLLED
    for (int i = 0; i < SHAPE_M / MR; i++) {
        multiply_rows(strip, MR);
        strip.a += a_offset(MR, 0, lda);
        strip.c += MR * ldc;
    }
    if (LAST_ROWS)
        multiply_rows(strip, LAST_ROWS);
}
