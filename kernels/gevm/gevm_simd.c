/* gevm at the speed at which A can be read: along its rows, each scaled by its element of x and
 * added to a row of sums in `work`.
 *
 * - ROWS rows are added at once, so the sums are loaded and stored once for all of them.
 * - The columns go in blocks of about BLOCK_BYTES, so that the sums stay in L1.
 * - A block's last vector overlaps the one before. Its sums are kept apart, and stored last.
 * - With SPLIT_ROWS each thread reads one run of A, into sums of its own that are added up at the
 *   end: by the caller alone if they are few, which spares a barrier. Without, each has a band of
 *   columns and never waits, which suits a short, wide A. */
#include "../common/shares.h"
#include "../common/vectors.h"

/* Sums that one thread adds up in about the time of a barrier. */
enum { FEW_SUMS_BYTES = 16 << 10 };

struct product {
    long m, n;
    T alpha, beta;
    const T *a, *x;
    T *y, *sums;
    long lda, sums_stride;
};

/* sum + x A, for `count` rows of a vector's width. */
static INLINED vector add_scaled(vector sum, int count, const T *a, long lda, const number *x)
{
    vector imaginary = {0};
    UNROLLED
    for (int r = 0; r < count; r++) {
        vector row = load(a + r * lda);
        sum += __real__ x[r] * row;
        imaginary += __imag__ x[r] * row;
    }
    if (PARTS == 2)
        sum += times_i(imaginary);
    return sum;
}

static INLINED void add_rows(int count, long n, const T *a, long lda, const T *x, T *sums,
                             vector *last)
{
    number factors[ROWS];
    UNROLLED
    for (int r = 0; r < count; r++)
        factors[r] = x[r];
    long j = 0, distance = PREFETCH;
    for (; j + LINE <= n; j += LINE) {
        UNROLLED
        for (int r = 0; r < count; r++)
            prefetch_ahead(a + r * lda + j, LINE, distance);
        UNROLLED
        for (int v = 0; v < LINE; v += WIDTH)
            store(sums + j + v, add_scaled(load(sums + j + v), count, a + j + v, lda, factors));
    }
    for (; j + WIDTH <= n; j += WIDTH)
        store(sums + j, add_scaled(load(sums + j), count, a + j, lda, factors));
    if (j < n)
        *last = add_scaled(*last, count, a + n - WIDTH, lda, factors);
}

/* sums[n] = x[m] A[m,n] */
SEPARATE static void sum_block(long m, long n, const T *a, long lda, const T *x, T *sums)
{
    __builtin_memset(sums, 0, (unsigned long)n * sizeof(T));
    if (n < WIDTH) {
        for (long i = 0; i < m; i++)
            for (long j = 0; j < n; j++)
                sums[j] = TO_T(sums[j] + times(x[i], a[i * lda + j]));
        return;
    }
    vector last = {0};
    long i = 0;
    for (; i + ROWS <= m; i += ROWS)
        add_rows(ROWS, n, a + i * lda, lda, x + i, sums, &last);
    for (; i < m; i++)
        add_rows(1, n, a + i * lda, lda, x + i, sums, &last);
    if (n % WIDTH)
        store(sums + n - WIDTH, last);
}

static void sum_rectangle(const struct product *p, struct span rows, struct span columns, T *sums)
{
    long blocks = ceil_div(columns.length * (long)sizeof(T), BLOCK_BYTES);
    for (long index = 0; index < blocks; index++) {
        struct span block = share_of(columns.length, LINE, index, blocks);
        long j = columns.first + block.first;
        sum_block(rows.length, block.length, p->a + rows.first * p->lda + j, p->lda,
                  p->x + rows.first, sums + j);
    }
}

/* Makes y from the first `count` rows of sums. */
SEPARATE static void finish(struct product p, struct span columns, long count)
{
    T *restrict y = p.y + columns.first, *sums = p.sums + columns.first;
    for (long row = 1; row < count; row++)
        for (long j = 0; j < columns.length; j++)
            sums[j] = TO_T(number_of(sums[j]) + sums[row * p.sums_stride + j]);
    for (long j = 0; j < columns.length; j++)
        update(&y[j], p.alpha, sums[j], p.beta);
}

static void multiply_columns(const struct product *p, struct span columns)
{
    sum_rectangle(p, (struct span){0, p->m}, columns, p->sums);
    finish(*p, columns, 1);
}

void kernel(long m, long n, T alpha, const T *a, long lda, const T *x, T beta, T *y, void *work)
{
    struct product p = {m, n, alpha, beta, a, x, y, work, lda, round_up(n, LINE)};
    struct span all_columns = {0, n};
    if (THREADS == 1) {
        multiply_columns(&p, all_columns);
    } else if (!SPLIT_ROWS) {
#pragma omp parallel for schedule(static)
        for (long index = 0; index < THREADS; index++)
            multiply_columns(&p, share_of(n, LINE, index, THREADS));
    } else {
        int few = THREADS * n * (long)sizeof(T) <= FEW_SUMS_BYTES;
#pragma omp parallel
        {
#pragma omp for schedule(static) nowait
            for (long index = 0; index < THREADS; index++)
                sum_rectangle(&p, share_of(m, ROWS, index, THREADS), all_columns,
                              p.sums + index * p.sums_stride);
            if (!few) {
#pragma omp barrier
#pragma omp for schedule(static) nowait
                for (long index = 0; index < THREADS; index++)
                    finish(p, share_of(n, LINE, index, THREADS), THREADS);
            }
        }
        if (few)
            finish(p, all_columns, THREADS);
    }
}
