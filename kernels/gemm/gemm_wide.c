/* gemm for a few rows of A and a wide B, in a build for one shape. Each element of B is then used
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
#include "packing.h"
#include "team.h"

enum {
    LAST_ROWS = SHAPE_M % MR,
    LAST_COLUMNS = SHAPE_N % NR,
    LAST_TERMS = SHAPE_K % BAND,
    PANELS_SIZE = (SHAPE_M + MR - 1) / MR * MR * BAND, /* The elements in a packed band of A. */
};

/* The sums that wait between bands, for every row of C and NR of its columns. */
struct column {
    vector rows[SHAPE_M * PARTS][NV];
};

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
    copy_sums(sums, kept, rows, columns);
    UNROLLED
    for (int step = 0; step < terms; step++)
        add_step(sums, &at, step, rows, columns, 1);
    copy_sums(kept, sums, rows, columns);
}

static INLINED void add_to_column(struct column *column, struct product x, int columns, int terms)
{
    ROLLED
    for (int i = 0; i + MR <= SHAPE_M; i += MR, x.a += MR * BAND)
        add_to_tile(column->rows + i * PARTS, &x, MR, columns, terms);
    if (LAST_ROWS)
        add_to_tile(column->rows + (SHAPE_M - LAST_ROWS) * PARTS, &x, LAST_ROWS, columns, terms);
}

/* Adds `terms` rows of B to the sums, from left to right. */
static INLINED void add_band(struct column *column, struct product band, int terms)
{
    T panels[PANELS_SIZE];
    pack_a(panels, band.a, band.lda, SHAPE_M, terms);
    ROLLED
    for (long left = band.n / NR; left > 0; left--, band.b += NR) {
        band.a = OPAQUE(&panels[0]);
        add_to_column(column++, band, NR, terms);
    }
    band.a = panels;
    if (LAST_COLUMNS && band.n % NR)
        add_to_column(column, band, LAST_COLUMNS, terms);
}

static INLINED void store_column(struct column *column, struct product x, int columns)
{
    ROLLED
    for (int i = 0; i < SHAPE_M; i++, x.c += x.ldc) {
        vector sums[PARTS][NV];
        copy_sums(sums, column->rows + i * PARTS, 1, columns);
        collect_row(sums, 0, columns);
        store_tile(sums, &x, 1, columns, 1, columns);
    }
}

SEPARATE static void multiply_block(struct product block, struct column *columns)
{
    __builtin_memset(columns, 0, (unsigned long)ceil_div(block.n, NR) * sizeof *columns);
    long p = 0;
    for (; p + BAND <= block.k; p += BAND)
        add_band(columns, part_of(block, 0, 0, p, SHAPE_M, block.n, BAND), BAND);
    if (LAST_TERMS && p < block.k)
        add_band(columns, part_of(block, 0, 0, p, SHAPE_M, block.n, BAND), LAST_TERMS);
    for (long left = block.n / NR; left > 0; left--, block.c += NR)
        store_column(columns++, block, NR);
    if (LAST_COLUMNS && block.n % NR)
        store_column(columns, block, LAST_COLUMNS);
}

static inline long room_for_share(const struct product *whole)
{
    return (min_long(NC, whole->n) + NR) * SHAPE_M * PARTS;
}

static inline void multiply_share(const struct product *whole, const struct product *share,
                                  struct progress *shared, T *room)
{
    (void)whole, (void)shared;
    long nc = block_size(share->n, NC, NR);
    for (long j = 0; j < share->n; j += nc)
        multiply_block(part_of(*share, 0, j, 0, SHAPE_M, nc, share->k), (struct column *)room);
}

void kernel(long m, long n, long k, T alpha, const T *a, long lda, const T *b, long ldb, T beta,
            T *c, long ldc, void *work)
{
    (void)m, (void)n, (void)k;
    multiply_in_team(
        (struct product){SHAPE_M, SHAPE_N, SHAPE_K, alpha, beta, a, b, c, lda, ldb, ldc}, work);
}
