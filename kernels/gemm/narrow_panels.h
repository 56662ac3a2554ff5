/* A faster way to pack a B of few columns, for packing.h. If B's rows have no gaps between them,
 * the FOLD rows of a step are a few whole vectors, and a shuffle or two puts them in order. With
 * few rows in C, loading them one by one would take longer than the multiply-adds.
 *
 * Needs the macros of register_tile.h, and a build for one shape. It reads SHAPE_N, FOLD, NV and
 * TRANS_B.
 * Provides pack_narrow_b, which may be called if B_IS_NARROW holds and ldb is SHAPE_N. */
#pragma once

#include "register_tile.h"

enum {
    STEP_SIZE = FOLD * SHAPE_N,
    STEP_VECTORS = (STEP_SIZE + WIDTH - 1) / WIDTH,
    B_IS_NARROW = FOLD > 1 && !TRANS_B && STEP_VECTORS <= NV,
};

/* Lane i takes the element at offsets[i] of a step's vectors. */
static INLINED vector gather(const vector *step, int_vector offsets)
{
    vector gathered = shuffle(step[0], step[STEP_VECTORS > 1], offsets % (2 * LANES));
    UNROLLED
    for (int v = 2; v < STEP_VECTORS; v++) {
        int_vector is_here = offsets / LANES == v;
        gathered = shuffle(gathered, step[v],
                           (is_here & (LANES + offsets % LANES)) | (~is_here & lane_numbers()));
    }
    return gathered;
}

/* Packs the FOLD rows of one step, and reads nothing from b[size] on. Lanes past the last column
 * repeat the first columns; their sums are never stored. */
static INLINED void pack_step(T *to, const T *b, long size)
{
    vector step[NV];
    UNROLLED
    for (int v = 0; v < STEP_VECTORS; v++)
        step[v] = size > v * WIDTH ? load_part(b + v * WIDTH, size - v * WIDTH) : (vector){0};
    UNROLLED
    for (int v = 0; v < STEP_VECTORS; v++) {
        int_vector column = (v * SPAN + lane_numbers() / FOLD) % SHAPE_N;
        store(to + v * WIDTH, gather(step, lane_numbers() % FOLD * SHAPE_N + column));
    }
}

/* Packs all of B into one panel, in the layout of pack_b. */
static inline void pack_narrow_b(T *restrict panel, const T *restrict b, long depth)
{
    long left = depth * SHAPE_N;
    _Pragma("GCC unroll 2") for (; left >= STEP_VECTORS * WIDTH;
                                 left -= STEP_SIZE, b += STEP_SIZE, panel += NR * FOLD)
        pack_step(panel, b, STEP_VECTORS * WIDTH);
    ROLLED
    for (; left > 0; left -= STEP_SIZE, b += STEP_SIZE, panel += NR * FOLD)
        pack_step(panel, b, left);
}
