/* gemm for a span of shapes whose B stays in L2, so there are no cache blocks. Each thread cuts its
 * share of C into tiles of a few sizes, so that none is a sliver, and runs the code of each size
 * once. */
#define ANY_WIDTH 1
#define PACK_A 0
#define PACK_B (TRANS_B || FOLD > 1)
#define PREFETCH_A 0
#define PREFETCH_B 0
#define PREFETCH_BLOCK 0
#define PREFETCH_ROWS 0
#define PREFETCH_C 0
#include "any_tile.h"

/* Computes the next `count` rows of x, and moves on past them. */
static INLINED void take_rows(struct product *x, long count, long rows, int width)
{
    x->m = count;
    multiply_tiles(x, 0, rows, width);
    x->a += a_offset(count, 0, x->lda);
    x->c += count * x->ldc;
}

/* A last tile of a few rows has too few sums to keep the FMA units busy, so it shares rows with the
 * one before it. */
static INLINED void multiply_columns(struct product x, int width)
{
    unsigned highest = (unsigned)highest_tile(width), left = (unsigned)x.m;
    if (left > highest) {
        unsigned last = left % highest;
        last += last > 0 && last * PARTS * (width ? width : NV) < 2 * BUSY_SUMS ? highest : 0;
        if (left > last)
            take_rows(&x, left - last, highest, width);
        left = last;
    }
    if (left > highest) {
        take_rows(&x, left / 2, left / 2, width);
        left -= left / 2;
    }
    if (left > 0)
        take_rows(&x, left, left, width);
}

/* Computes the next `count` columns of x, which are at most NR, and moves on past them. */
static INLINED void take_edge(struct product *x, long count)
{
#define TAKE_WIDTH(width)                                                                          \
    if ((width) > 0 && (width) <= NV && ceil_div(count, SPAN) == (width))                          \
        multiply_columns(*x, width);
    x->n = count;
    EACH_WIDTH(TAKE_WIDTH)
    x->b += count;
    x->c += count;
}

SEPARATE static void multiply(const struct product *share)
{
    struct product x = *share;
#if PACK_B
    vector panels[ceil_div(x.n, NR) * NV * ceil_div(x.k, FOLD)];
    pack_b((T *)panels, x.b, x.ldb, x.k, x.n);
    x.b = (const T *)panels;
#endif
    long edge = (long)((unsigned long)x.n % NR), whole = x.n - edge;
    /* A tile of one vector needs a load for each multiply-add, so it too takes from the one before.
     */
    if (!PACK_B && NV > 2 && whole > 0 && edge > 0 && edge <= SPAN) {
        whole -= NR;
        edge += NR;
    }
    if (whole > 0) {
        x.n = whole;
        multiply_columns(x, WHOLE_TILES);
        x.b += PACK_B ? whole / NR * b_panel_size(x.k) : whole;
        x.c += whole;
    }
    ROLLED
    for (long count = edge > NR ? NR - SPAN : edge; edge > 0; edge -= count, count = edge)
        take_edge(&x, count);
}

/* Rows are shared out singly, and columns by the vector. */
SEPARATE static void multiply_in_team(struct product whole)
{
    int cuts_n =
        SPLIT == SPLIT_N || (SPLIT != SPLIT_M && whole.n > 4 * whole.m && whole.n >= THREADS * NR);
    long size = cuts_n ? round_up(ceil_div(whole.n, THREADS), WIDTH) : ceil_div(whole.m, THREADS);
#pragma omp parallel for schedule(static) num_threads(THREADS) firstprivate(whole, cuts_n, size)
    for (long index = 0; index < THREADS; index++) {
        if (index * size >= (cuts_n ? whole.n : whole.m))
            continue;
        struct product share = cuts_n ? part_of(whole, 0, index * size, 0, whole.m, size, whole.k)
                                      : part_of(whole, index * size, 0, 0, size, whole.n, whole.k);
        multiply(&share);
    }
}

void kernel(long m, long n, long k, T alpha, const T *a, long lda, const T *b, long ldb, T beta,
            T *c, long ldc, void *work)
{
    (void)work;
    if (alpha_is_zero(alpha))
        scale_output(m, n, beta, c, ldc);
    else if (THREADS == 1)
        multiply(&(struct product){m, n, k, alpha, beta, a, b, c, lda, ldb, ldc});
    else
        multiply_in_team((struct product){m, n, k, alpha, beta, a, b, c, lda, ldb, ldc});
}
