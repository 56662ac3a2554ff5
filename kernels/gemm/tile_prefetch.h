/* What a tile fetches ahead while it multiplies: the next panel of A, the next block of B, and its
 * own rows of C. */
#pragma once

#include "tile_cursor.h"

/* The part of the next panel of A that matches this chunk, into L2. */
static INLINED void prefetch_next_panel(const struct cursor *at, const struct product *x, int rows)
{
    enum { PACKED_LINES = (MR * CHUNK + LINE - 1) / LINE };
    int count = PACK_A ? PACKED_LINES : TRANS_A ? UNROLL : rows;
    struct cursor ahead = *at;
    advance(&ahead, (PACK_A ? MR * x->k : TRANS_A ? LINE : MR * x->lda) * (long)sizeof(T), 0);
    UNROLLED
    for (int i = 0; i < count; i++)
        __builtin_prefetch(PACK_A    ? ahead.a[0] + i * 64
                           : TRANS_A ? ahead.a[0] + i * at->a_step
                                     : row_of_a(&ahead, i),
                           0, 2);
}

/* A walk along the stored rows of the next block of B, in bytes. With few rows in C, B comes from
 * memory as fast as it can be used, and memory is fastest when it is read in order. */
struct scout {
    const char *row;
    long offset, length, stride;
};

/* Goes as far as the tiles of one strip use up in a chunk, and prefetches that into L2. */
static INLINED void move_scout(struct scout *scout)
{
#if PREFETCH_BLOCK
    enum { STRIPS = (SHAPE_M + MR - 1) / MR };
    enum { PACE = (UNROLL * NV * VECTOR_BYTES + STRIPS - 1) / STRIPS };
    UNROLLED
    for (int i = 0; i < PACE; i += 64)
        __builtin_prefetch(scout->row + scout->offset + i, 0, 2);
    scout->offset += PACE;
    if (scout->offset >= scout->length) {
        scout->offset = 0;
        scout->row += scout->stride;
    }
#else
    (void)scout;
#endif
}

/* The rows of C are asked for one by one, spread over the chunks. All at once, they would take
 * every buffer for misses, and hold up the loads of B until they came. */
struct c_fetch {
    const T *row;
    unsigned long due, last, gap; /* in chunks left; `due` is 0 when there is no more to ask for */
};

static INLINED void fetch_row_of_c(struct c_fetch *fetch, long ldc, int columns)
{
    UNROLLED
    for (int j = 0; j < columns; j += LINE)
        __builtin_prefetch(fetch->row + j, 1);
    __builtin_prefetch(fetch->row + columns - 1, 1);
    fetch->row += ldc;
    fetch->due = fetch->due > fetch->last ? fetch->due - fetch->gap : 0;
}

static INLINED struct c_fetch start_c_fetch(const struct product *x, int rows, int columns)
{
    unsigned long chunks = (unsigned long)x->k / CHUNK, gap = chunks / (unsigned long)(rows + 1);
    struct c_fetch fetch = {x->c, chunks, chunks - (unsigned long)(rows - 1) * gap, gap};
    if (PREFETCH_C && gap == 0) {
        ROLLED
        for (int i = 0; i < rows; i++)
            fetch_row_of_c(&fetch, x->ldc, columns);
    }
    return fetch;
}
