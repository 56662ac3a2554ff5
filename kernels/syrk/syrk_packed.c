/* syrk from gemm's tiles, in one build for every shape. Only the vectors that reach the triangle
 * are computed. Threads share its columns, so each part of A is packed once, or they share k where
 * that is far the longest. */
#define ANY_WIDTH 1
#define MOST_SUMS (MR * PARTS * NV)
#define FOLD 1
#define PREFETCH_B 0
#define PREFETCH_BLOCK 0
#define PREFETCH_ROWS 0
#include "triangle.h"

#include "../gemm/any_tile.h"

/* Up to MR rows from `row` on, in the block of columns that starts at `column`. */
struct strip {
    struct product x;
    long row, column;
};

/* The part of a strip from column `first`, which is a multiple of WIDTH, counted in the block. */
static INLINED struct product columns_of(struct product x, long first, long count)
{
    x.b += PACK_B ? first / NR * b_panel_size(x.k) + first % NR : first;
    x.c += first;
    x.n = count;
    return x;
}

/* A tile that the diagonal crosses is computed aside, and only its part of the triangle goes to C.
 */
static void multiply_diagonal(const struct strip *strip, struct product tile, long first)
{
    _Alignas(64) T sums[MR][NR];
    T *c = tile.c, beta = tile.beta;
    long ldc = tile.ldc;
    tile.c = sums[0];
    tile.ldc = NR;
    tile.beta = 0;
    multiply_tiles(&tile, 0, tile.m, ceil_div(tile.n, WIDTH));
    for (long i = 0; i < tile.m; i++, c += ldc) {
        long diagonal = strip->row + i - strip->column - first;
        long j = UPPER && diagonal > 0 ? diagonal : 0,
             end = UPPER ? tile.n : min_long(tile.n, diagonal + 1);
        ROLLED
        for (; j < end; j += WIDTH) {
            long count = min_long(WIDTH, end - j);
            vector sum = load_masked(&sums[i][j], count);
            if (!is_zero(beta))
                sum += times_vector(beta, load_masked(c + j, count));
            store_masked(c + j, sum, count);
        }
    }
}

/* The columns that the strip's rows reach are taken a panel at a time, or many at once where they
 * are whole. */
static void multiply_strip(const struct strip *strip)
{
    const struct product *x = &strip->x;
    long top = strip->row - strip->column, bottom = top + x->m - 1;
    long first = UPPER && top > 0 ? top / WIDTH * WIDTH : 0,
         end = UPPER ? x->n : min_long(x->n, bottom + 1);
    while (first < end) {
        long inside = UPPER ? (first >= bottom ? end : first) : min_long(end, top + 1);
        long whole = first % NR == 0 && inside > first ? (inside - first) / NR * NR : 0;
        struct product part =
            columns_of(*x, first, whole ? whole : min_long(NR - first % NR, end - first));
        if (first + part.n > inside)
            multiply_diagonal(strip, part, first);
        else
            multiply_tiles(&part, 0, part.m, whole ? WHOLE_TILES : ceil_div(part.n, WIDTH));
        first += part.n;
    }
}

/* The elements that a thread packs into, in whole pages. The manifest's work_bytes must allow for
 * as many. */
static inline long room_for_thread(const struct product *whole)
{
    return round_up((min_long(NC, whole->n) + NR + MR) * (min_long(KC, whole->k) + CHUNK),
                    4096 / sizeof(T));
}

/* Computes the triangle's columns from `first` up to `end`. A block of them stays in L2 while its
 * rows go by. */
SEPARATE static void multiply_columns(const struct product *whole, long first, long end, T *room)
{
    long nc = block_size(end - first, NC, NR), kc = block_size(whole->k + !whole->k, KC, CHUNK);
    T *panels = room + MR * round_up(kc, CHUNK);
    panels += before_line(panels);
    for (long j = first; j < end; j += nc) {
        for (long p = 0; p == 0 || p < whole->k; p += kc) {
            struct product block = part_of(*whole, 0, j, p, whole->m, min_long(nc, end - j), kc);
            block.beta = p == 0 ? whole->beta : 1;
            if (PACK_B) {
                pack_b(panels, block.b, block.ldb, block.k, block.n);
                block.b = panels;
            }
            for (long i = UPPER ? 0 : j, last = UPPER ? j + block.n : whole->m; i < last; i += MR) {
                struct strip strip = {
                    part_of(block, i, 0, 0, min_long(MR, last - i), block.n, block.k), i, j};
                if (PACK_A) {
                    pack_a(room, strip.x.a, block.lda, strip.x.m, block.k);
                    strip.x.a = room;
                }
                multiply_strip(&strip);
            }
        }
    }
}

/* Returns where a share's columns start, if each has an equal part of the triangle's area. */
static inline long share_start(long n, long index, long count)
{
    double area = (double)(UPPER ? index : count - index) / (double)count;
    double column = (double)n * (UPPER ? __builtin_sqrt(area) : 1 - __builtin_sqrt(area));
    return index == count ? n : min_long(n, (long)(column / WIDTH + 0.5) * WIDTH);
}

/* Each thread but the first leaves the sums of its terms in `work`, after the threads' own room.
 * They are added to C in a fixed order. */
static void multiply_in_layers(struct product whole, T *work)
{
    long n = whole.n, room = room_for_thread(&whole), depth = ceil_div(whole.k, THREADS);
    T *layers = work + THREADS * room;
#pragma omp parallel num_threads(THREADS) firstprivate(whole, n, room, depth, layers)
    {
#pragma omp for schedule(static)
        for (long index = 0; index < THREADS; index++) {
            struct product layer =
                part_of(whole, 0, 0, min_long(index * depth, whole.k), n, n, depth);
            if (index > 0) {
                layer.c = layers + (index - 1) * n * n;
                layer.ldc = n;
                layer.beta = 0;
            }
            multiply_columns(&layer, 0, n, work + index * room);
        }
#pragma omp for schedule(static) nowait
        for (long i = 0; i < n; i++)
            for (long index = 1; index < THREADS; index++)
                for (long j = first_column(i); j < end_column(i, n); j++)
                    whole.c[i * whole.ldc + j] =
                        TO_T(number_of(whole.c[i * whole.ldc + j]) +
                             number_of(layers[((index - 1) * n + i) * n + j]));
    }
}

/* With SHARES above 1 the threads take parts in turn, which evens out cores of unequal speed. */
void kernel(long n, long k, T alpha, const T *a, long lda, T beta, T *c, long ldc, void *work)
{
    struct product whole = {n, n, k, alpha, beta, a, a, c, lda, lda, ldc};
    long room = room_for_thread(&whole), parts = THREADS * SHARES, next = THREADS;
    if (alpha_is_zero(alpha)) {
        scale_triangle(n, beta, c, ldc);
    } else if (THREADS == 1) {
        multiply_columns(&whole, 0, n, work);
    } else if (SPLIT == SPLIT_K) {
        multiply_in_layers(whole, work);
    } else {
#pragma omp parallel for schedule(static) num_threads(THREADS)                                     \
    firstprivate(whole, room, parts, work)
        for (long thread = 0; thread < THREADS; thread++)
            for (long part = thread; part<parts; part = SHARES> 1
                                         ? __atomic_fetch_add(&next, 1, __ATOMIC_RELAXED)
                                         : parts)
                multiply_columns(&whole, share_start(whole.n, part, parts),
                                 share_start(whole.n, part + 1, parts), (T *)work + thread * room);
    }
}
