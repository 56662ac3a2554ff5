/* The loops round the micro-kernel. A panel of A, MR by KC, meets a block of B, KC by NC, that
 * stays in the cache for MC rows, and C is walked along its rows. If A is packed, those MC rows of
 * it are kept for all the blocks of B. */
#pragma once

#include "packing.h"
#include "team.h"

/* Up to MR rows of C, whose operands are packed if they are to be. The kernel defines it. */
static void multiply_strip(struct product *strip, struct scout *scout);

/* The elements that a thread packs into, no more than work_bytes in the manifests allows for. */
static inline long room_for_b(const struct product *whole)
{
    return PACK_B * round_up((lesser(NC, whole->n) + NR) * (lesser(KC, whole->k) + CHUNK), LINE);
}

static inline long room_for_share(const struct product *whole)
{
    long for_a = PACK_A * (lesser(MC, whole->m) + MR) * (lesser(KC, whole->k) + CHUNK);
    return room_for_b(whole) + for_a;
}

/* For the block after the one at column j. It may lie outside B, which does a prefetch no harm. */
static inline struct scout scout_after(const struct product *slab, long j, long nc)
{
    long size = sizeof(T), next = j + nc < slab->n ? j + nc : 0;
    return (struct scout){.row = (const char *)slab->b +
                                 b_offset(next ? 0 : slab->k, next, slab->ldb) * size,
                          .length = (TRANS_B ? slab->k : lesser(nc, slab->n - next)) * size,
                          .stride = slab->ldb * size};
}

/* What a thread packs into, and the rows of the slab's A that are there. */
struct panels {
    T *a, *b;
    long first_row, end_row;
};

/* The panel that starts at row i, packed when it is first needed. With one block of B in the slab,
 * no panel is needed again, and the next can take its place. */
static inline const T *panel_of_a(const struct product *slab, long i, long nc,
                                  struct panels *packed)
{
    enum { AT_ONCE = TRANS_A ? 16 * MR : MR }; /* rows to pack, so that whole lines are read */
    long size = a_panel_size(slab->k), row = i - i % AT_ONCE;
    T *group = packed->a + (slab->n > nc ? row / MR * size : 0);
    if (row < packed->first_row || row >= packed->end_row) {
        pack_a(group, slab->a + a_offset(row, 0, slab->lda), slab->lda,
               lesser(AT_ONCE, slab->m - row), slab->k);
        packed->first_row = row == packed->end_row ? packed->first_row : row;
        packed->end_row = row + AT_ONCE;
    }
    return group + i % AT_ONCE / MR * size;
}

/* At most MC rows and KC terms. */
static inline void multiply_slab(const struct product *slab, long nc, struct panels packed,
                                 struct walk *walk)
{
    long strips = ceil_div(slab->m, MR), earlier = walk->passed;
    for (long j = 0; j < slab->n; j += nc, walk->passed += strips) {
        if (walk->strip >= walk->passed + strips)
            continue;
        struct product block = part_of(*slab, 0, j, 0, slab->m, nc, slab->k), strip = block;
        struct scout scout = scout_after(slab, j, nc);
        if (PACK_B)
            pack_b(packed.b, block.b, block.ldb, block.k, block.n);
        wait_until_finished(walk, earlier); /* this slab adds to what they store */
        long done = 0;
        for (; walk->strip < walk->passed + strips; take_strip(walk), done++) {
            long i = (walk->strip - walk->passed) * MR;
            strip.m = lesser(MR, block.m - i);
            strip.a =
                PACK_A ? panel_of_a(slab, i, nc, &packed) : block.a + a_offset(i, 0, block.lda);
            strip.b = PACK_B ? packed.b : block.b;
            strip.c = block.c + i * block.ldc;
            multiply_strip(&strip, &scout);
        }
        report_finished(walk, done);
    }
}

/* With k = 0 it still goes over C once. */
SEPARATE static void multiply_blocks(const struct product *share, struct progress *shared,
                                     T *packed_a, T *packed_b)
{
    long mc = block_size(share->m, MC, MR), nc = block_size(share->n, NC, NR);
    long kc = block_size(share->k + !share->k, KC, CHUNK);
    struct walk walk = {.shared = shared, .strip = -1};
    take_strip(&walk);
    for (long i = 0; i < share->m; i += mc) {
        for (long p = 0; p == 0 || p < share->k; p += kc) {
            struct product slab = part_of(*share, i, 0, p, mc, share->n, kc);
            slab.beta = p == 0 ? share->beta : 1;
            multiply_slab(&slab, nc, (struct panels){.a = packed_a, .b = packed_b}, &walk);
        }
    }
}

static inline void multiply_share(const struct product *whole, const struct product *share,
                                  struct progress *shared, T *room)
{
    multiply_blocks(share, shared, room + room_for_b(whole), room);
}
