/* A whole gemm for a C whose rows are half a vector or less. A vector then holds a stack of
 * several whole rows of C, and takes its factors from vectors of A and B by shuffles. A 4 by 4
 * product is two loads, four multiply-adds and a store.
 *
 * Needs the macros of register_tile.h, and:
 *   SHAPE_M, SHAPE_N, SHAPE_K  The shape. A vector must hold 2 * SHAPE_N elements, and SHAPE_K.
 *   MR, NV                     MR stacks are computed at once. Of NV vectors, one is used.
 * Provides multiply_stacked. The type must be real, and no matrix may be transposed or have gaps
 * between its rows. */
#pragma once

#include "register_tile.h"

enum {
    LONGEST_ROW = 2 * SHAPE_N > SHAPE_K ? 2 * SHAPE_N : SHAPE_K,
    /* A stack has as many rows as fit in one vector of C and in two vectors of A. */
    STACK_ROWS = 2 * WIDTH / LONGEST_ROW,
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

/* Computes `count` stacks of `rows` rows, from stack `first` on. store_tile treats each stack as
 * one row. */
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
