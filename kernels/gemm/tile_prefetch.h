/* The prefetches that the micro-kernel issues between its multiply-adds: of the next panel of A,
 * of the next block of B, and of its own rows of C. None changes a result.
 *
 * Needs the macros of tile_cursor.h, and:
 *   PREFETCH_BLOCK  1 to fetch the next block of B.
 *   PREFETCH_C      1 to fetch the tile's rows of C before they are stored.
 *   SHAPE_M         Only in a build for that m.
 * Provides prefetch_next_panel, struct block_prefetch with prefetch_next_block, and struct
 * c_fetch with start_c_fetch and fetch_row_of_c. */
#pragma once

#include "tile_cursor.h"

/* Fetches into L2 the terms of the next MR rows of A that match the chunk in hand. If A is read
 * in place, a cache line lasts for several chunks, so each chunk fetches for only some of the
 * rows. */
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

/* How far the next block of B has been fetched. It is fetched along its stored rows, because
 * memory is fastest when it is read in order. All sizes are in bytes. */
struct block_prefetch {
    const char *row;
    long offset, length, stride;
    long pace; /* What each chunk fetches. */
};

/* The pace at which the strips of a C of m rows get through the next block together. */
static INLINED long block_prefetch_pace(long m)
{
    return ceil_div(UNROLL * NV * VECTOR_BYTES, ceil_div(m, MR));
}

/* Fetches the next few lines of the block into L2. Called once in each chunk, it reaches the end
 * of the next block as the tiles finish this one. */
static INLINED void prefetch_next_block(struct block_prefetch *next_block)
{
#if PREFETCH_BLOCK
#ifdef SHAPE_M
    const long pace = block_prefetch_pace(SHAPE_M);
    UNROLLED
#else
    const long pace = next_block->pace;
    ROLLED
#endif
    for (long i = 0; i < pace; i += 64)
        __builtin_prefetch(next_block->row + next_block->offset + i, 0, 2);
    next_block->offset += pace;
    if (next_block->offset >= next_block->length) {
        next_block->offset = 0;
        next_block->row += next_block->stride;
    }
#else
    (void)next_block;
#endif
}

/* The tile's rows of C are fetched one at a time, spread over the chunks. Fetched all at once,
 * they would fill the CPU's buffers for cache misses, and hold up the loads of B. */
struct c_fetch {
    const T *row;
    /* The next row is fetched when `due` chunks are left, and the last when `last` are. Rows are
     * `gap` chunks apart, and `due` is 0 once all are fetched. */
    unsigned long due, last, gap;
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
