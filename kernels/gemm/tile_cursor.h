/* The size of the micro-kernel's tile of C, and the pointers with which it steps through A and
 * B. A step adds FOLD terms to every sum, and a chunk is UNROLL steps.
 *
 * Needs the macros of operands.h and of common/vectors.h, and these constants:
 *   MR, NV          The tile has MR rows of NV vectors.
 *   FOLD            A vector holds this many terms of k for each column: a power of two up to
 *                   WIDTH, and 1 for a complex type.
 *   UNROLL          The inner loop takes this many steps in a turn: a power of two.
 *   PACK_A, PACK_B  1 if that operand is a panel from packing.h, or 0 if it is read in place.
 *   ANY_WIDTH       1 if a tile's last vector may be short by a number that is not a constant.
 *                   It may be left undefined.
 * Provides SPAN, NR and CHUNK, and struct cursor with start_of, row_of_a and advance. */
#pragma once

#include "../common/multiply_add.h"
#include "product.h"

#ifndef ANY_WIDTH
#define ANY_WIDTH 0
#endif

enum {
    SPAN = WIDTH / FOLD,   /* The columns of C in one vector of sums. */
    NR = NV * SPAN,        /* The columns of C in a tile. */
    CHUNK = UNROLL * FOLD, /* The terms of k in a turn of the inner loop. */
    GROUP = 4,             /* The rows of A that share a pointer, to save registers. */
    GROUPS = (MR + GROUP - 1) / GROUP,
    /* Two units that take four cycles for a multiply-add need this many sums to stay busy. */
    BUSY_SUMS = 8,
};

#define RARELY(condition) __builtin_expect(condition, 0)
#define UNLESS_CONSTANT(x) (__builtin_constant_p(x) ? (x) : OPAQUE(x))

/* Returns how many columns early vector v of a row starts. If the last vector would stick out of
 * C, it is moved back to overlap the one before, and then needs no mask. Both compute the same
 * sums where they overlap. That is not done if B is packed, or if half a vector is enough. */
static INLINED int overlap(int v, int columns)
{
    int left = columns - v * WIDTH;
    if (left >= WIDTH || fits_in_half(left) || v == 0)
        return 0;
    return FOLD == 1 && !PACK_B ? WIDTH - left : 0;
}

/* The position of a tile in A and B. Distances are in bytes: a_row is from one row of A to the
 * next, a_step and b_step are from one step to the next, and b_vector is from one vector of B to
 * the next. */
struct cursor {
    const char *a[GROUPS], *b;
    long in_group[GROUP]; /* The distance from a[group] to each row of its group. */
    long a_row, a_step, b_step, b_vector;
    long n; /* The columns of C that the tile has. */
};

/* Whether vector v is the last of a tile of `columns`, of which C may have only the first n. */
static INLINED int is_ragged(int v, int columns, long n)
{
    return ANY_WIDTH && !(__builtin_constant_p(n) && n == columns) && (v + 1) * WIDTH >= columns;
}

static INLINED struct cursor start_of(const struct product *x)
{
    long size = sizeof(T), lda = PACK_A ? (TRANS_A ? MR : CHUNK) : x->lda;
    struct cursor at;
    at.n = NR;
    at.b = (const char *)x->b;
    at.a_row = a_offset(1, 0, lda) * size;
    at.a_step = a_offset(0, FOLD, lda) * size;
    at.b_step = PACK_B ? NV * VECTOR_BYTES : b_offset(FOLD, 0, x->ldb) * size;
    at.b_vector = PACK_B ? VECTOR_BYTES : b_offset(0, SPAN, x->ldb) * size;
    UNROLLED
    for (int group = 0; group < GROUPS; group++)
        at.a[group] = (const char *)x->a + group * GROUP * at.a_row;
    UNROLLED
    for (int i = 0; i < GROUP; i++)
        at.in_group[i] = UNLESS_CONSTANT(i * at.a_row);
    return at;
}

static INLINED const char *row_of_a(const struct cursor *at, int i)
{
    if (__builtin_constant_p(at->a_row))
        return at->a[0] + i * at->a_row;
    return at->a[i / GROUP] + at->in_group[i % GROUP];
}

static INLINED void advance(struct cursor *at, long a_bytes, long b_bytes)
{
    UNROLLED
    for (int group = 0; group < GROUPS; group++)
        at->a[group] = OPAQUE(at->a[group] + a_bytes);
    at->b = OPAQUE(at->b + b_bytes);
}

/* A distance that is a compile-time constant becomes part of each load's address, and any other
 * is added to the pointer at each step. known() gives the distance in the first case and
 * unknown() in the second. Otherwise they give 0. */
static INLINED long known(long distance)
{
    return __builtin_constant_p(distance) ? distance : 0;
}

static INLINED long unknown(long distance)
{
    return distance - known(distance);
}
