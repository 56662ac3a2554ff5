/* The cache-blocking loops round the micro-kernel. A slab is up to MC rows and KC terms of a
 * thread's share. It is cut into blocks of NC columns, and each block into strips of MR rows. So
 * a block of B, KC by NC, stays in L2 while every panel of A, MR by KC, meets it. If A is
 * packed, the slab's panels are kept for all the blocks of B.
 *
 * Needs the macros of packing.h and team.h, of which it reads MR, PACK_A, PACK_B, TRANS_A and
 * TRANS_B, and:
 *   MC, NC, KC  About the most rows, columns and terms in a block. They may be run-time values.
 * The including file must define multiply_strip, as declared below.
 *
 * Provides room_for_share and multiply_share to team.h, so the kernel only calls
 * multiply_in_team. */
#pragma once

#include "packing.h"
#include "team.h"

/* Computes one strip, tile by tile. Its `a` and `b` point to panels where PACK_A and PACK_B say
 * so. It may change `*strip`, but only its a, b, c and m are set again for the next. */
static void multiply_strip(struct product *strip, struct block_prefetch *next_block);

/* These give the elements that a thread packs into: for B, and for both operands. The manifests'
 * work_bytes must allow for as many. */
static inline long room_for_b(const struct product *whole)
{
    return PACK_B *
           round_up((min_long(NC, whole->n) + NR) * (min_long(KC, whole->k) + CHUNK), LINE);
}

static inline long room_for_share(const struct product *whole)
{
    long for_a = PACK_A * (min_long(MC, whole->m) + MR) * (min_long(KC, whole->k) + CHUNK);
    return room_for_b(whole) + for_a;
}

/* Starts the prefetch of the block of B that follows the one at column j. That block may lie
 * outside B, which is harmless, as a prefetch cannot fault. */
static inline struct block_prefetch block_prefetch_after(const struct product *slab, long j,
                                                         long nc)
{
    long size = sizeof(T), next = j + nc < slab->n ? j + nc : 0;
    return (struct block_prefetch){
        .row = (const char *)slab->b + b_offset(next ? 0 : slab->k, next, slab->ldb) * size,
        .length = (TRANS_B ? slab->k : min_long(nc, slab->n - next)) * size,
        .stride = slab->ldb * size,
        .pace = PREFETCH_BLOCK ? block_prefetch_pace(slab->m + !slab->m) : 0};
}

/* A thread's memory for panels. `a` holds the slab's rows from first_row up to end_row. */
struct panels {
    T *a, *b;
    long first_row, end_row;
};

/* Returns the panel of A that starts at row i, and packs it if that has not been done. If the
 * slab has only one block of B, no panel is needed twice, so each takes the place of the last. */
static inline const T *panel_of_a(const struct product *slab, long i, long nc,
                                  struct panels *packed)
{
    /* A transposed A is packed many panels at a time, so that whole cache lines are read. */
    enum { AT_ONCE = TRANS_A ? 16 * MR : MR };
    long size = a_panel_size(slab->k), row = i - i % AT_ONCE;
    T *group = packed->a + (slab->n > nc ? row / MR * size : 0);
    if (row < packed->first_row || row >= packed->end_row) {
        pack_a(group, slab->a + a_offset(row, 0, slab->lda), slab->lda,
               min_long(AT_ONCE, slab->m - row), slab->k);
        packed->first_row = row == packed->end_row ? packed->first_row : row;
        packed->end_row = row + AT_ONCE;
    }
    return group + i % AT_ONCE / MR * size;
}

/* Computes those strips of a slab that this thread takes. */
static inline void multiply_slab(const struct product *slab, long nc, struct panels packed,
                                 struct strip_cursor *cursor)
{
    long strips = ceil_div(slab->m, MR), earlier = cursor->passed;
    for (long j = 0; j < slab->n; j += nc, cursor->passed += strips) {
        if (cursor->strip >= cursor->passed + strips)
            continue;
        struct product block = part_of(*slab, 0, j, 0, slab->m, nc, slab->k), strip = block;
        struct block_prefetch next_block = block_prefetch_after(slab, j, nc);
        if (PACK_B)
            pack_b(packed.b, block.b, block.ldb, block.k, block.n);
        /* This slab adds to the C that the strips of earlier slabs store. */
        wait_until_finished(cursor, earlier);
        long done = 0;
        for (; cursor->strip < cursor->passed + strips; take_strip(cursor), done++) {
            long i = (cursor->strip - cursor->passed) * MR;
            strip.m = min_long(MR, block.m - i);
            strip.a =
                PACK_A ? panel_of_a(slab, i, nc, &packed) : block.a + a_offset(i, 0, block.lda);
            strip.b = PACK_B ? packed.b : block.b;
            strip.c = block.c + i * block.ldc;
            multiply_strip(&strip, &next_block);
        }
        report_finished(cursor, done);
    }
}

/* Computes a share, slab by slab. With k = 0 it still goes over C once, to scale it by beta. */
SEPARATE static void multiply_blocks(const struct product *share, struct progress *shared,
                                     T *packed_a, T *packed_b)
{
    long mc = block_size(share->m, MC, MR), nc = block_size(share->n, NC, NR);
    long kc = block_size(share->k + !share->k, KC, CHUNK);
    struct strip_cursor cursor = {.shared = shared, .strip = -1};
    take_strip(&cursor);
    for (long i = 0; i < share->m; i += mc) {
        for (long p = 0; p == 0 || p < share->k; p += kc) {
            struct product slab = part_of(*share, i, 0, p, mc, share->n, kc);
            slab.beta = p == 0 ? share->beta : 1;
            multiply_slab(&slab, nc, (struct panels){.a = packed_a, .b = packed_b}, &cursor);
        }
    }
}

static inline void multiply_share(const struct product *whole, const struct product *share,
                                  struct progress *shared, T *room)
{
    multiply_blocks(share, shared, room + room_for_b(whole), room);
}
