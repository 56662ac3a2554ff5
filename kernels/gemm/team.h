/* Shares a gemm out among threads. A thread's share is a box of m by n by k in whole tiles. Each
 * thread packs for itself, so there are no barriers.
 *
 * Needs the macros of tile_cursor.h, of which it reads MR, and these, which may be run-time
 * values:
 *   THREADS  The number of threads.
 *   SPLIT    The dims that may be cut, as a sum of SPLIT_M, SPLIT_N and SPLIT_K.
 *   STEAL    1 if a thread that has finished takes strips from other shares (progress.h).
 * The including file must define room_for_share and multiply_share, as declared below.
 *
 * Provides multiply_in_team, which is a whole gemm. Its `work` must hold room_for_share for each
 * thread, rounded up to a page. If k may be cut, it must also hold THREADS - 1 copies of C. */
#pragma once

#include "../common/partial_vectors.h"
#include "progress.h"
#include "tile_cursor.h"

/* Returns how many elements of `work` one thread needs. */
static inline long room_for_share(const struct product *whole);
/* Computes one share, with `room` as this thread's part of `work`. If `shared` is not null,
 * other threads may take strips of the same share. With k = 0 it must still scale C by beta. */
static inline void multiply_share(const struct product *whole, const struct product *share,
                                  struct progress *shared, T *room);

/* How many parts m, n and k are cut into. */
struct grid {
    long rows, columns, layers;
};

/* Returns where part `index` of `count` starts, if `length` is cut at multiples of `unit`. */
static inline long share_start(long length, long unit, long index, long count)
{
    return min_long(length, ceil_div(length, unit) * index / count * unit);
}

/* Estimates the time of the busiest thread, in units of one multiply-add. */
static inline double grid_cost(const struct product *x, struct grid grid)
{
    /* These are the costs of fetching an element of A or B, and of merging one of a layer's
     * sums. */
    enum { FETCH = 16, MERGE = 64 };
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

/* A thread's room is whole pages, so that it is the first to touch them, and the system places
 * them near its core. */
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

/* Computes share `own`. If `progress` is not null, it then helps with what is left of the other
 * shares. */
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

/* Adds the sums of the later layers of k to C, in a fixed order. */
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
    /* Even a parallel region of one thread costs a third of a microsecond. */
    if (THREADS == 1) {
        multiply_share(&whole, &whole, 0, work);
        return;
    }
    struct grid grid = choose_grid(&whole);
    struct progress counts[THREADS], *progress = STEAL ? counts : 0;
    if (progress)
        __builtin_memset(counts, 0, sizeof counts);
        /* The values are copied, so that a thread finds them all in the first lines that it
         * fetches. */
#pragma omp parallel for schedule(static) num_threads(THREADS)                                     \
    firstprivate(whole, grid, progress, work)
    for (long index = 0; index < grid.rows * grid.columns * grid.layers; index++)
        multiply_shares(&whole, grid, index, progress, work);
    if (grid.layers > 1)
        add_layers(&whole, grid.layers, work);
}
