/* linear with W packed once. A call then copies nothing: each vector of W is read once, in order,
 * while a tile of sums stays in registers as gemm's does. Narrow weights stay narrow until they are
 * in a register, so fewer bytes come from memory.
 *
 * W is packed in panels of WIDTH rows, which are as many columns of y. Each lane of a panel's
 * vector is four bytes of one row: one term in f32, two in bf16 and four in i8. The layout does not
 * depend on the tile, so every config can read it. */
#include "weights.h"

#include "../common/multiply_add.h"
#include "epilogue.h"

enum {
    TERMS = 4 / DTYPE_BYTES, /* in a lane */
    NR = NV * WIDTH,
    STEPS = UNROLL > TERMS ? UNROLL / TERMS : 1, /* The vectors of a panel that one turn reads. */
    CHUNK = STEPS * TERMS,
    GROUP = 4, /* The rows of x that share a pointer, to save registers. */
};

typedef unsigned bit_vector __attribute__((vector_size(VECTOR_BYTES), may_alias));

/* It is an odd number of vectors, so that the panels of a tile fall in different sets of the
 * caches. */
static inline long panel_bytes(long k)
{
    return (ceil_div(k, TERMS) | 1) * VECTOR_BYTES;
}

void pack(long n, long k, const weight *w, void *packed)
{
    enum {
        AT_ONCE = 64
    }; /* These vectors of a panel are written together, while they are in L1. */
    for (long first = 0; first < n; first += WIDTH) {
        char *panel = (char *)packed + first / WIDTH * panel_bytes(k);
        if (first + WIDTH > n || k % TERMS)
            __builtin_memset(panel, 0, (unsigned long)panel_bytes(k));
        for (long start = 0; start < k; start += AT_ONCE * TERMS) {
            for (long lane = 0; lane < min_long(WIDTH, n - first); lane++) {
                const weight *row = w + (first + lane) * k;
                long end = min_long(start + AT_ONCE * TERMS, k), p = start;
                for (; p + TERMS <= end; p += TERMS)
                    __builtin_memcpy(panel + p / TERMS * VECTOR_BYTES + lane * 4, row + p, 4);
                if (TERMS > 1 && p < end)
                    __builtin_memcpy(panel + p / TERMS * VECTOR_BYTES + lane * 4, row + p,
                                     (unsigned long)(end - p) * sizeof *row);
            }
        }
    }
}

/* Returns one of the terms that each lane holds. */
static INLINED vector widen(bit_vector lanes, int term)
{
    if (TERMS == 4)
        return __builtin_convertvector((int_vector)(lanes << (24 - 8 * term)) >> 24, vector);
    if (TERMS == 1)
        return (vector)lanes;
    if (term == 0)
        return (vector)(lanes << 16);
    return (vector)(lanes & 0xffff0000U);
}

/* Some rows of x and some panels of W, over one block of k. Distances are in bytes. */
struct tile {
    const char *x, *w;
    float *y;
    long x_row, w_panel, y_row, terms, columns;
    int adds; /* y has the sums of the earlier blocks. */
    /* Each vector of W that is read, one is fetched: from `ahead` bytes further on at first, and
     * then `pace` bytes after the last. */
    long ahead, pace;
};

static INLINED void add_step(vector sums[][NV], const char *const *x, const long *in_group,
                             const char *w, long w_panel, int offset, int term, int rows,
                             int vectors)
{
    vector weights[NV];
    UNROLLED
    for (int v = 0; v < vectors; v++)
        weights[v] = in_register(widen(*(const bit_vector *)(w + v * w_panel), term));
    UNROLLED
    for (int i = 0; i < rows; i++) {
        vector factor =
            *(const any_real *)(x[i / GROUP] + in_group[i % GROUP] + offset * 4) - (vector){0};
        UNROLLED
        for (int v = 0; v < vectors; v++)
            sums[i][v] = multiply_add(sums[i][v], factor, weights[v], WIDTH);
    }
    UNROLLED
    for (int v = 0; v < vectors; v++)
        keep_register(weights[v]);
}

static INLINED void add_terms(vector sums[][NV], const struct tile *tile, int rows, int vectors)
{
    const char *x[(MR + GROUP - 1) / GROUP + 4], *w = tile->w, *fetched = w + tile->ahead;
    long in_group[GROUP] = {0}, w_panel = tile->w_panel, pace = tile->pace * FETCH_EVERY;
    UNROLLED
    for (int i = 1; i < GROUP; i++)
        in_group[i] = OPAQUE(i * tile->x_row);
    UNROLLED
    for (int group = 0; group * GROUP < rows; group++)
        x[group] = tile->x + group * GROUP * tile->x_row;
    ROLLED
    for (long left = tile->terms / CHUNK; left > 0; left--) {
        UNROLLED
        for (int i = 0; PREFETCH_X && i < (rows * CHUNK + LINE - 1) / LINE; i++)
            __builtin_prefetch(
                x[0] +
                    (rows +
                     left % ((LINE + CHUNK - 1) / CHUNK) * ((rows * CHUNK + LINE - 1) / LINE) + i) *
                        in_group[1],
                0, 2);
        UNROLLED
        for (int term = 0; term < CHUNK; term++) {
            if (term % (TERMS * FETCH_EVERY) == 0) {
                UNROLLED
                for (int v = 0; v < vectors; v++)
                    __builtin_prefetch(fetched + v * w_panel, 0, FETCH_TO_L1 ? 3 : 2);
                fetched = OPAQUE(fetched + pace);
            }
            add_step(sums, x, in_group, w + term / TERMS * VECTOR_BYTES, w_panel, term,
                     term % TERMS, rows, vectors);
        }
        w = OPAQUE(w + STEPS * VECTOR_BYTES);
        UNROLLED
        for (int group = 0; group * GROUP < rows; group++)
            x[group] = OPAQUE(x[group] + CHUNK * sizeof(float));
    }
    ROLLED
    for (int term = 0; term < tile->terms % CHUNK; term++)
        add_step(sums, x, in_group, w + term / TERMS * VECTOR_BYTES, w_panel, term, term % TERMS,
                 rows, vectors);
}

/* A tile of one vector may have fewer columns than that. */
static INLINED void multiply_tile(const struct tile *tile, int rows, int vectors)
{
    vector sums[16][NV];
    long columns = vectors == 1 ? tile->columns : WIDTH;
    UNROLLED
    for (int i = 0; i < rows * vectors; i++)
        sums[i / vectors][i % vectors] = (vector){0};
    add_terms(sums, tile, rows, vectors);
    float *y = tile->y;
    UNROLLED
    for (int i = 0; i < rows; i++, y = OPAQUE(y + tile->y_row)) {
        UNROLLED
        for (int v = 0; v < vectors; v++) {
            if (vectors > 1) {
                if (tile->adds)
                    sums[i][v] += load(y + v * WIDTH);
                store(y + v * WIDTH, sums[i][v]);
            } else {
                if (tile->adds)
                    sums[i][v] += load_masked(y, columns);
                store_masked(y, sums[i][v], columns);
            }
        }
    }
}

#define DEFINE_TILES(rows)                                                                         \
    SEPARATE static void wide_tile_##rows(const struct tile *tile)                                 \
    {                                                                                              \
        if ((rows) <= MR)                                                                          \
            multiply_tile(tile, rows, NV);                                                         \
    }                                                                                              \
    SEPARATE static void narrow_tile_##rows(const struct tile *tile)                               \
    {                                                                                              \
        if ((rows) <= MR)                                                                          \
            multiply_tile(tile, rows, 1);                                                          \
    }
FOR_EACH_HEIGHT(DEFINE_TILES)

/* Goes along `rows` rows of a block: whole tiles, and then single vectors at the edge of y. */
static inline void multiply_strip(struct tile tile, long rows, long columns)
{
#define CALL_TILE(height)                                                                          \
    if ((height) <= MR && rows == (height))                                                        \
        (vectors > 1 ? wide_tile_##height : narrow_tile_##height)(&tile);
    while (columns > 0) {
        long vectors = columns >= NR ? NV : 1;
        tile.columns = min_long(columns, WIDTH);
        FOR_EACH_HEIGHT(CALL_TILE)
        columns -= vectors * WIDTH;
        tile.y += vectors * WIDTH;
        tile.w += vectors * tile.w_panel;
    }
}

struct layer {
    long m, n, k;
    const float *x, *scale, *bias;
    const char *packed;
    float *y;
};

/* Computes the columns from `first` up to `end`. The rows are cut into strips of nearly equal
 * height. With one strip, W is read only once, so there are no blocks. With more, a block of W
 * stays in L2 while every strip meets it, and each strip fetches its share of the next. */
SEPARATE static void multiply_columns(const struct layer *layer, long first, long end)
{
    long m = layer->m, k = layer->k, strips = ceil_div(m, MR), w_panel = panel_bytes(k);
    long kc = strips == 1 ? k : round_up(ceil_div(k, ceil_div(k, KC)), CHUNK);
    long nc = strips == 1 ? end - first : round_up(NC, NR), block_bytes = kc / TERMS * VECTOR_BYTES;
    for (long j = first; j < end; j += nc) {
        for (long p = 0; p < k; p += kc) {
            long columns = min_long(nc, end - j), start = p / TERMS * VECTOR_BYTES;
            long next = p + kc < k ? block_bytes : nc / WIDTH * w_panel - start;
            for (long strip = 0, i = 0; strip < strips; strip++) {
                long rows = (m - i) / (strips - strip);
                struct tile tile = {(const char *)(layer->x + i * k + p),
                                    layer->packed + j / WIDTH * w_panel + start,
                                    layer->y + i * layer->n + j,
                                    .x_row = k * 4,
                                    .w_panel = w_panel,
                                    .y_row = layer->n,
                                    .terms = min_long(kc, k - p),
                                    .adds = p > 0,
                                    .ahead =
                                        strips == 1 ? AHEAD : next + strip * block_bytes / strips,
                                    .pace = ceil_div(VECTOR_BYTES, strips)};
                multiply_strip(tile, rows, columns);
                if (p + kc >= k)
                    finish_rows(layer->y + i * layer->n, layer->n, rows, j, j + columns,
                                layer->scale, layer->bias);
                i += rows;
            }
        }
    }
}

/* Threads share the columns by whole tiles, so each reads only its own part of W. They take several
 * parts in turn if SHARES is above 1, which evens out cores of unequal speed. */
void kernel(long m, long n, long k, const float *x, const weight *w, const float *scale,
            const float *bias, float *y, const void *packed, void *work)
{
    struct layer layer = {m, n, k, x, scale, bias, packed, y};
    long tiles = ceil_div(n, NR), parts = THREADS * SHARES;
    (void)w, (void)work;
    if (THREADS == 1) {
        multiply_columns(&layer, 0, n);
        return;
    }
    long next = THREADS;
#pragma omp parallel for schedule(static) num_threads(THREADS) firstprivate(layer, tiles, parts)
    for (long thread = 0; thread < THREADS; thread++)
        for (long part = thread;
             part<parts; part = SHARES> 1 ? __atomic_fetch_add(&next, 1, __ATOMIC_RELAXED) : parts)
            multiply_columns(&layer, tiles * part / parts * NR,
                             min_long(n, tiles * (part + 1) / parts * NR));
}
