/* gemm for a few rows of A and a wide B. Each element of B is then used
 * so seldom that fetching it is the cost, and caches and memory are fastest along a row.
 *
 * So B is read once, in bands of BAND rows, each from left to right. Every row of C meets a line of
 * B while that is in L1, which holds a short band even if all its rows fall in one set. Between
 * bands the sums of NC columns wait in `work`, tile after tile, so no stride makes them clash. */
#define PACK_A 1
#define PACK_B 0
#define FOLD 1
#define UNROLL BAND
#define PREFETCH_A 0
#define PREFETCH_BLOCK 0
#define PREFETCH_ROWS 0
#define PREFETCH_C 0
#define STEAL 0
#ifndef SHAPE_N
#define ANY_WIDTH 1
#endif
#include "packing.h"
#include "team.h"

/* If m varies, a lower tile is compiled for each remainder of MR. */
#ifdef SHAPE_M
#define ROWS_OF(x) SHAPE_M
enum { MOST_ROWS = SHAPE_M };
#else
#define ROWS_OF(x) ((x).m)
enum { MOST_ROWS = 32 };
#endif

/* The last columns and terms are taken so many at a time. If their dim varies, that is a vector of
 * columns, which may be short, or one term. */
#ifdef SHAPE_N
enum { LAST_COLUMNS = SHAPE_N % NR };
#else
enum { LAST_COLUMNS = WIDTH };
#endif
#ifdef SHAPE_K
enum { LAST_TERMS = SHAPE_K % BAND };
#else
enum { LAST_TERMS = 1 };
#endif

enum {
    PANELS_SIZE = (MOST_ROWS + MR - 1) / MR * MR * BAND, /* The elements in a packed band of A. */
};

/* The sums that wait between bands, for NR columns of a row of C. The rows of a column follow each
 * other. */
typedef vector row_sums[NV];

static INLINED void copy_sums(vector to[][NV], vector from[][NV], int rows, int columns)
{
    UNROLLED
    for (int i = 0; i < rows * PARTS; i++) {
        UNROLLED
        for (int v = 0; v * WIDTH < columns; v++)
            to[i][v] = from[i][v];
    }
}

static INLINED void add_to_tile(vector kept[][NV], const struct product *x, int rows, int columns,
                                int terms)
{
    vector sums[MR * PARTS][NV];
    struct cursor at = start_of(x);
    at.n = x->n;
    copy_sums(sums, kept, rows, columns);
    UNROLLED
    for (int step = 0; step < terms; step++)
        add_step(sums, &at, step, rows, columns, 1);
    copy_sums(kept, sums, rows, columns);
}

/* Returns the last columns of x from number j on, of which there are `left`. */
static INLINED struct product last_columns(struct product x, long j, long left)
{
    x.b += j;
    x.c += j;
    x.n = ANY_WIDTH ? min_long(WIDTH, left) : LAST_COLUMNS;
    return x;
}

static INLINED void add_to_column(row_sums *column, struct product x, int columns, int terms)
{
    long left = ROWS_OF(x);
    ROLLED
    for (; left >= MR; left -= MR, column += MR * PARTS, x.a += MR * BAND)
        add_to_tile(column, &x, MR, columns, terms);
#define ADD_TO_LOWER_TILE(rows)                                                                    \
    if ((rows) < MR && left == (rows))                                                             \
        add_to_tile(column, &x, rows, columns, terms);
    FOR_EACH_HEIGHT(ADD_TO_LOWER_TILE)
}

/* Adds `terms` rows of B to the sums, from left to right. */
static INLINED void add_band(row_sums *column, struct product band, int terms)
{
    T panels[PANELS_SIZE];
    pack_a(panels, band.a, band.lda, ROWS_OF(band), terms);
    long whole = band.n / NR, rest = band.n % NR;
    band.n = NR;
    ROLLED
    for (long left = whole; left > 0; left--, band.b += NR, column += ROWS_OF(band) * PARTS) {
        band.a = OPAQUE(&panels[0]);
        add_to_column(column, band, NR, terms);
    }
    band.a = panels;
    ROLLED
    for (long j = 0; LAST_COLUMNS && j < rest; j += LAST_COLUMNS)
        add_to_column((row_sums *)(*column + j / WIDTH), last_columns(band, j, rest - j),
                      LAST_COLUMNS, terms);
}

static INLINED void store_column(row_sums *column, struct product x, int columns)
{
    ROLLED
    for (long i = 0; i < ROWS_OF(x); i++, x.c += x.ldc) {
        vector sums[PARTS][NV];
        copy_sums(sums, column + i * PARTS, 1, columns);
        collect_row(sums, 0, columns);
        store_tile(sums, &x, 1, columns, 1, x.n);
    }
}

SEPARATE static void multiply_block(struct product block, row_sums *columns)
{
    long height = ROWS_OF(block) * PARTS, p = 0;
    __builtin_memset(columns, 0, (unsigned long)(ceil_div(block.n, NR) * height) * sizeof *columns);
    for (; p + BAND <= block.k; p += BAND)
        add_band(columns, part_of(block, 0, 0, p, block.m, block.n, BAND), BAND);
    ROLLED
    for (; LAST_TERMS && p < block.k; p += LAST_TERMS)
        add_band(columns, part_of(block, 0, 0, p, block.m, block.n, BAND), LAST_TERMS);
    long whole = block.n / NR, rest = block.n % NR;
    block.n = NR;
    for (; whole > 0; whole--, block.c += NR, columns += height)
        store_column(columns, block, NR);
    ROLLED
    for (long j = 0; LAST_COLUMNS && j < rest; j += LAST_COLUMNS)
        store_column((row_sums *)(*columns + j / WIDTH), last_columns(block, j, rest - j),
                     LAST_COLUMNS);
}

static inline long room_for_share(const struct product *whole)
{
    return (min_long(NC, whole->n) + NR) * ROWS_OF(*whole) * PARTS;
}

static inline void multiply_share(const struct product *whole, const struct product *share,
                                  struct progress *shared, T *room)
{
    (void)whole, (void)shared;
    long nc = block_size(share->n, NC, NR);
    for (long j = 0; j < share->n; j += nc)
        multiply_block(part_of(*share, 0, j, 0, share->m, nc, share->k), (row_sums *)room);
}

void kernel(long m, long n, long k, T alpha, const T *a, long lda, const T *b, long ldb, T beta,
            T *c, long ldc, void *work)
{
    multiply_in_team(
        with_fixed_dims((struct product){m, n, k, alpha, beta, a, b, c, lda, ldb, ldc}), work);
}
