/* A product whose rows are half a vector or less, and have no gaps between them. A vector then
 * holds several whole rows of C, and takes its factors from vectors of A and B by shuffles. A 4 by
 * 4 product is two loads, four multiply-adds and a store. */
#pragma once

#include "register_tile.h"

enum {
    LONGEST_ROW = 2 * SHAPE_N > SHAPE_K ? 2 * SHAPE_N : SHAPE_K,
    STACK_ROWS = 2 * WIDTH / LONGEST_ROW, /* those of C fill one vector, and those of A two */
    STACKS = SHAPE_M / STACK_ROWS,
};

/* Lane i takes x[first + offsets[i]], which lies in the same vector of x as x[first], or the next.
 * Nothing is read from x[size] on. */
static INLINED vector pick(const T *x, int size, int first, int_vector offsets)
{
    int start = first / WIDTH * WIDTH;
    vector low = load_part(x + start, size - start);
    vector high = size - start > WIDTH ? load_part(x + start + WIDTH, size - start - WIDTH) : low;
    return shuffle(low, high, first - start + offsets);
}

/* `count` stacks of `rows` rows, from stack `first` on. To store_tile, each is one row. */
static INLINED void multiply_stacks(struct product x, int first, int count, int rows)
{
    int_vector row = lane_numbers() / SHAPE_N % rows, column = lane_numbers() % SHAPE_N;
    vector sums[MR][NV];
    x.ldc = STACK_ROWS * SHAPE_N;
    x.c += first * x.ldc;
    UNROLLED
    for (int p = 0; p < SHAPE_K; p++) {
        vector b = pick(x.b, SHAPE_K * SHAPE_N, p * SHAPE_N, column);
        UNROLLED
        for (int i = 0; i < count; i++) {
            const T *stack = x.a + (first + i) * STACK_ROWS * SHAPE_K;
            vector a = pick(stack, rows * SHAPE_K, p, row * SHAPE_K);
            sums[i][0] = p == 0 ? a * b : sums[i][0] + a * b;
        }
    }
    store_tile(sums, &x, count, rows * SHAPE_N, count, rows * SHAPE_N);
}

static INLINED void multiply_stacked(struct product x)
{
    ROLLED
    for (int first = 0; first + MR <= STACKS; first += MR)
        multiply_stacks(x, first, MR, STACK_ROWS);
    if (STACKS % MR)
        multiply_stacks(x, STACKS / MR * MR, STACKS % MR, STACK_ROWS);
    if (SHAPE_M % STACK_ROWS)
        multiply_stacks(x, STACKS, 1, SHAPE_M % STACK_ROWS);
}
