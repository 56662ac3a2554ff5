/* Copies blocks of A and B into panels, in the order in which the micro-kernel reads them. A
 * panel is then one aligned stream, whatever the strides and transposes, and spreads evenly over
 * a cache's sets.
 *
 * Needs the macros of register_tile.h. It reads MR, FOLD, TRANS_A and TRANS_B, and SHAPE_N if
 * the build is for one shape.
 * Provides pack_a and pack_b, and the size of a panel of each. The caller owns the panels'
 * memory. */
#pragma once

#include "register_tile.h"
#ifdef SHAPE_N
#include "narrow_panels.h"
#endif

/* These give the elements from one panel to the next, for `depth` terms of k. */
static inline long a_panel_size(long depth)
{
    return MR * round_up(depth, CHUNK);
}

static inline long b_panel_size(long depth)
{
    return NR * round_up(depth, FOLD);
}

static INLINED void copy_elements(T *to, const T *from, int count)
{
    __builtin_memcpy(to, from, (unsigned long)count * sizeof(T));
}

/* Packs `rows` by `depth` of A into panels of MR rows. Each is laid out as [depth /
 * CHUNK][MR][CHUNK], or as [depth][MR] if A is transposed. Neighbours in A stay neighbours
 * either way, so packing is plain vector moves. Rows past the last are zeros. */
__attribute__((unused)) SEPARATE static void pack_a(T *restrict panels, const T *restrict a,
                                                    long lda, long rows, long depth)
{
    long size = a_panel_size(depth), whole_rows = rows / MR * MR;
    long whole_depth = TRANS_A ? depth : depth / CHUNK * CHUNK;
    for (long p = 0; TRANS_A && p < depth; p++) {
        T *to = panels + p * MR;
        ROLLED
        for (long i = 0; i < whole_rows; i += MR, to += size) {
            __builtin_prefetch(a + (p + 8) * lda + i);
            copy_elements(to, a + p * lda + i, MR);
        }
    }
    for (long first = 0; !TRANS_A && first < whole_rows; first += MR) {
        ROLLED
        for (long p = 0; p < whole_depth; p += CHUNK) {
            T *to = panels + first / MR * size + p * MR;
            UNROLLED
            for (int i = 0; i < MR; i++) {
                __builtin_prefetch(a + (first + MR + i) * lda + p, 0, 2);
                copy_elements(to + i * CHUNK, a + (first + i) * lda + p, CHUNK);
            }
        }
    }
    for (long i = whole_depth < depth ? 0 : whole_rows; i < round_up(rows, MR); i++) {
        T *row = panels + i / MR * size + i % MR * (TRANS_A ? 1 : CHUNK);
        ROLLED
        for (long p = i < whole_rows ? whole_depth : 0; p < depth; p++) {
            p = OPAQUE(p);
            row[TRANS_A ? p * MR : (p & -CHUNK) * MR + (p & (CHUNK - 1))] =
                i < rows ? a[a_offset(i, p, lda)] : 0;
        }
    }
}

/* A patch is this many stored rows of B, which are shuffled together into vectors of a panel. */
enum { PATCH = TRANS_B ? SPAN : FOLD };

/* Loads `count` stored rows of `length` elements, padded with zeros to PATCH by WIDTH, and deals
 * them out in turn: an element from each, or FOLD from each if B is transposed. */
static INLINED void load_patch(vector *patch, const T *b, long ldb, long count, long length)
{
    enum { RUN = TRANS_B ? FOLD * PARTS : 1 };
    int_vector lanes = lane_numbers();
    int_vector lower = lanes / (2 * RUN) * RUN + lanes % RUN + lanes / RUN % 2 * LANES;
    UNROLLED
    for (int i = 0; i < PATCH; i++, b += ldb)
        patch[i] = i < count ? load_part(b, length) : (vector){0};
    UNROLLED
    for (int level = 0; level < __builtin_ctz(PATCH); level++) {
        vector dealt[PATCH];
        UNROLLED
        for (int i = 0; i < PATCH; i++)
            dealt[i] = shuffle(patch[i / 2], patch[(i + PATCH) / 2], lower + i % 2 * (LANES / 2));
        UNROLLED
        for (int i = 0; i < PATCH; i++)
            patch[i] = dealt[i];
    }
}

/* Returns where column j starts, in panels of `size` elements each. */
static inline T *packed_column(T *panels, long size, unsigned long j)
{
    return panels + (long)(j / NR) * size + j % NR * FOLD;
}

/* The general case of pack_b. */
SEPARATE static void pack_patches(T *restrict panels, const T *restrict b, long ldb, long depth,
                                  long columns)
{
    /* The rows of B that are read side by side are few enough for the prefetcher to follow. */
    enum { AT_ONCE = 8 * FOLD };
    long size = b_panel_size(depth);
    vector patch[PATCH];
    for (long j = 0; TRANS_B && j < columns; j += SPAN) {
        T *to = packed_column(panels, size, j);
        for (long p = 0; p < depth; p += WIDTH) {
            load_patch(patch, b + j * ldb + p, ldb, columns - j, min_long(WIDTH, depth - p));
            UNROLLED
            for (int i = 0; i < PATCH; i++)
                if (p + i * FOLD < depth)
                    store(to + (p + i * FOLD) * NR, patch[i]);
        }
    }
    for (long first = 0; !TRANS_B && first < depth; first += AT_ONCE) {
        for (long j = 0; j < columns; j += WIDTH) {
            ROLLED
            for (long p = first; p < min_long(first + AT_ONCE, depth); p += FOLD) {
                __builtin_prefetch(b + (p + AT_ONCE) * ldb + j, 0, 2);
                load_patch(patch, b + p * ldb + j, ldb, FOLD == 1 ? 1 : depth - p, columns - j);
                UNROLLED
                for (int i = 0; i < PATCH; i++)
                    if (j + i * SPAN < columns)
                        store(packed_column(panels, size, j + i * SPAN) + p * NR, patch[i]);
            }
        }
    }
}

/* Packs `depth` by `columns` of B into panels of NR columns. Each is laid out as [depth /
 * FOLD][NR][FOLD], and padded with zeros to whole vectors. */
static INLINED void pack_b(T *panels, const T *b, long ldb, long depth, long columns)
{
#ifdef SHAPE_N
    if (B_IS_NARROW && ldb == SHAPE_N) {
        pack_narrow_b(panels, b, depth);
        return;
    }
#endif
    pack_patches(panels, b, ldb, depth, columns);
}
