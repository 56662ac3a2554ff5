/* The shape of register_tile.h's tile, and its way through A and B. */
#pragma once

#include "../common/partial_vectors.h"
#include "product.h"

enum {
    SPAN = WIDTH / FOLD,   /* columns in a vector of sums */
    NR = NV * SPAN,        /* columns of a tile */
    CHUNK = UNROLL * FOLD, /* terms in a turn of the inner loop */
    GROUP = 4,             /* rows of A that share a pointer, lest the registers run out */
    GROUPS = (MR + GROUP - 1) / GROUP,
    BUSY_SUMS = 8,
};

/* Hides where a value came from. GCC would else keep a pointer for each address that a loop reads,
 * and run out of registers. */
#define OPAQUE(x)                                                                                  \
    ({                                                                                             \
        __auto_type hidden = (x);                                                                  \
        __asm__("" : "+r"(hidden));                                                                \
        hidden;                                                                                    \
    })
#define RARELY(condition) __builtin_expect(condition, 0)
#define UNLESS_CONSTANT(x) (__builtin_constant_p(x) ? (x) : OPAQUE(x))

/* How many columns early vector v of a tile starts. A ragged last one overlaps the one before, and
 * so needs no mask, unless B is packed or half a vector will do. Both get the same sums there. */
static INLINED int overlap(int v, int columns)
{
    int left = columns - v * WIDTH;
    if (left >= WIDTH || fits_in_half(left) || v == 0)
        return 0;
    return FOLD == 1 && !PACK_B ? WIDTH - left : 0;
}

/* Where a tile has got to in its operands. Distances are in bytes. */
struct cursor {
    const char *a[GROUPS], *b;
    long in_group[GROUP]; /* from a[] to each of its rows */
    long a_row, a_step, b_step, b_vector;
};

static INLINED struct cursor start_of(const struct product *x)
{
    long size = sizeof(T), lda = PACK_A ? (TRANS_A ? MR : CHUNK) : x->lda;
    struct cursor at;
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

/* A distance that is known goes into the instructions that load, and one that is not is added at
 * each step. These give the part of each kind. */
static INLINED long known(long distance)
{
    return __builtin_constant_p(distance) ? distance : 0;
}

static INLINED long unknown(long distance)
{
    return distance - known(distance);
}
