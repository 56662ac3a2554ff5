/* What a tile fetches ahead while it multiplies: the next panel of A, the next block of B, and its
 * own rows of C. */
#pragma once

#include "tile_cursor.h"

/* The part of the next panel of A that matches this chunk, into L2. A line of a row that is read
 * where it lies lasts for several chunks, so the rows take turns. */
static INLINED void prefetch_next_panel(const struct cursor *at, const struct product *x,
                                        unsigned long chunk)
{
    enum { TURNS = (LINE + CHUNK - 1) / CHUNK, ROWS_IN_TURN = (MR + TURNS - 1) / TURNS };
    enum { PACKED_LINES = (MR * CHUNK + LINE - 1) / LINE };
    long size = sizeof(T);
    long start = PACK_A    ? MR * x->k * size
                 : TRANS_A ? LINE * size
                           : (MR + (long)(chunk % TURNS) * ROWS_IN_TURN) * at->a_row;
    long step = PACK_A ? LINE * size : TRANS_A ? at->a_step : at->a_row;
    const char *first = OPAQUE(at->a[0] + start);
    UNROLLED
    for (int i = 0; i < (PACK_A ? PACKED_LINES : TRANS_A ? UNROLL : ROWS_IN_TURN); i++)
        __builtin_prefetch(first + i * step, 0, 2);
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
