/* Shares a product out among THREADS threads. Each takes a box of m by n by k in whole tiles, and
 * packs for itself, so there are no barriers. SPLIT is the sum of the dims that may be cut. */
#pragma once

#include "../common/partial_vectors.h"
#include "progress.h"
#include "tile_cursor.h"

/* The kernel defines these: how many elements of `work` a thread needs, and the product of one
 * share, or of what other threads leave of it. With k = 0 that must still scale C by beta. */
static inline long room_for_share(const struct product *whole);
static inline void multiply_share(const struct product *whole, const struct product *share,
                                  struct progress *shared, T *room);

enum { SPLIT_M = 1, SPLIT_N = 2, SPLIT_K = 4 };

struct grid {
    long rows, columns, layers;
};

/* Where share `index` of `count` starts. */
static inline long share_start(long length, long unit, long index, long count)
{
    return lesser(length, ceil_div(length, unit) * index / count * unit);
}

/* The time of the busiest thread, in multiply-adds. */
static inline double grid_cost(const struct product *x, struct grid grid)
{
    enum { FETCH = 16, MERGE = 64 }; /* for an element of an operand, and of a layer's sums */
    double height = (double)(ceil_div(ceil_div(x->m, MR), grid.rows) * MR);
    double width = (double)(ceil_div(ceil_div(x->n, NR), grid.columns) * NR);
    double depth = (double)ceil_div(x->k, grid.layers);
    return (height * width + FETCH * (height + width)) * depth +
           (grid.layers > 1) * MERGE * height * width;
}

static inline struct grid choose_grid(const struct product *x)
{
    struct grid best = {SPLIT == SPLIT_M ? THREADS : 1, SPLIT == SPLIT_N ? THREADS : 1,
                        SPLIT == SPLIT_K ? THREADS : 1};
    if (best.rows * best.columns * best.layers == THREADS)
        return best;
    for (long layers = 1; layers <= (SPLIT & SPLIT_K ? THREADS : 1); layers++) {
        for (long rows = 1; rows <= (SPLIT & SPLIT_M ? THREADS / layers : 1); rows++) {
            struct grid grid = {rows, SPLIT & SPLIT_N ? THREADS / layers / rows : 1, layers};
            if (grid_cost(x, grid) < grid_cost(x, best))
                best = grid;
        }
    }
    return best;
}

/* In whole pages, so that each thread is the first to touch its own, and they lie near its core. */
static inline long room_for_thread(const struct product *whole)
{
    return round_up(room_for_share(whole), 4096 / sizeof(T));
}

/* Layers of k after the first leave their sums in `work`, after the threads' own room. */
static inline T *sums_of_layer(const struct product *whole, long layer, T *work)
{
    return work + THREADS * room_for_thread(whole) + (layer - 1) * whole->m * whole->n;
}

static inline struct product share_at(const struct product *whole, struct grid grid, long index,
                                      T *work)
{
    long column = index % grid.columns, row = index / grid.columns % grid.rows;
    long layer = index / grid.columns / grid.rows;
    long i = share_start(whole->m, MR, row, grid.rows);
    long j = share_start(whole->n, NR, column, grid.columns);
    long p = share_start(whole->k, CHUNK, layer, grid.layers);
    struct product share =
        part_of(*whole, i, j, p, share_start(whole->m, MR, row + 1, grid.rows) - i,
                share_start(whole->n, NR, column + 1, grid.columns) - j,
                share_start(whole->k, CHUNK, layer + 1, grid.layers) - p);
    if (layer > 0) {
        share.c = sums_of_layer(whole, layer, work) + i * whole->n + j;
        share.ldc = whole->n;
        share.beta = 0;
    }
    return share;
}

/* A thread's own share, and then, if their progress is kept, what is left of the others. */
SEPARATE static void multiply_shares(const struct product *whole, struct grid grid, long own,
                                     struct progress *progress, T *work)
{
    long count = grid.rows * grid.columns * grid.layers;
    T *room = work + own * room_for_thread(whole);
    for (long turn = 0; turn < (progress ? count : 1); turn++) {
        long index = own + turn < count ? own + turn : own + turn - count;
        struct product share = share_at(whole, grid, index, work);
        multiply_share(whole, &share, progress ? progress + index : 0, room);
    }
}

static inline void add_layers(const struct product *whole, long layers, T *work)
{
#pragma omp parallel for schedule(static) num_threads(THREADS)
    for (long i = 0; i < whole->m; i++) {
        for (long layer = 1; layer < layers; layer++) {
            const T *sums = sums_of_layer(whole, layer, work) + i * whole->n;
            T *row = whole->c + i * whole->ldc;
            ROLLED
            for (long j = 0, left = whole->n; left > 0; j += WIDTH, left -= WIDTH)
                store_part(row + j, load_part(row + j, left) + load_part(sums + j, left), left);
        }
    }
}

static inline void multiply_in_team(struct product whole, T *work)
{
    if (alpha_is_zero(whole.alpha)) {
        scale_output(whole.m, whole.n, whole.beta, whole.c, whole.ldc);
        return;
    }
    if (THREADS == 1) { /* even a team of one costs a third of a microsecond */
        multiply_share(&whole, &whole, 0, work);
        return;
    }
    struct grid grid = choose_grid(&whole);
    struct progress counts[THREADS], *progress = STEAL ? counts : 0;
    if (progress)
        __builtin_memset(counts, 0, sizeof counts);
        /* By value, so that a thread finds all that it needs in the first lines that it fetches. */
#pragma omp parallel for schedule(static) num_threads(THREADS)                                     \
    firstprivate(whole, grid, progress, work)
    for (long index = 0; index < grid.rows * grid.columns * grid.layers; index++)
        multiply_shares(&whole, grid, index, progress, work);
    if (grid.layers > 1)
        add_layers(&whole, grid.layers, work);
}
