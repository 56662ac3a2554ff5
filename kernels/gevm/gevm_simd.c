/* gevm at the speed at which A can be read: along its rows, each scaled by its element of x and
 * added to a row of sums in `work`.
 *
 * - ROWS rows are added at once, so the sums are loaded and stored once for all of them.
 * - The columns go in blocks of about BLOCK_BYTES, so that the sums stay in L1.
 * - A block's last vector overlaps the one before. Its sums are kept apart, and stored last.
 * - With REALIGN, rows that are not aligned are read by row_reader.h, which changes no bit.
 * - With SPLIT_ROWS each thread reads one run of A, into sums of its own that are added up at the
 *   end: by the caller alone if they are few, which spares a barrier. Without, each has a band of
 *   columns and never waits, which suits a short, wide A.
 * - With ALTERNATE, every other call takes a thread's slabs last to first. Each has sums of its
 * own, which are added up in one order, so that changes no bit of the result. */
#include "../common/reverse_pass.h"
#include "../common/row_reader.h"
#include "../common/shares.h"
#include "../common/zero_alpha.h"

/* One thread adds up this many bytes of sums in about the time of a barrier. */
enum { FEW_SUMS_BYTES = 16 << 10 };

/* A slab has at least this many rows, so that its own row of sums costs little. */
enum { SLAB_ROWS = 64 };

/* The gap between two threads' sums, in elements. A core's prefetcher runs on past the end of
 * its own, and would take the lines that the next core is writing. */
enum { GAP = 4096 / sizeof(T) };

struct product {
    long m, n;
    T alpha, beta;
    const T *a, *x;
    T *y, *sums;
    long lda, sums_stride, slabs;
};

/* An element of x in every lane. The imaginary part's signs alternate, so that a swap of its
 * products' lanes multiplies them by i. */
struct factor {
    vector real, imaginary;
};

/* sum + x A, for a vector from column j of `count` rows. `readers` may be null. */
static INLINED vector add_scaled(vector sum, int count, const T *a, long lda,
                                 struct row_reader *readers, long j, const struct factor *x)
{
    vector crossed = {0};
    UNROLLED
    for (int r = 0; r < count; r++) {
        vector row = readers ? read_at(&readers[r], j) : load(a + r * lda + j);
        if (PARTS == 2)
            row = in_register(row);
        sum += x[r].real * row;
        crossed = r == 0 ? x[r].imaginary * row : crossed + x[r].imaginary * row;
    }
    if (PARTS == 2)
        sum += swap_lanes(crossed, 1);
    return sum;
}

/* Adds `count` scaled rows to the sums, a cache line at a time from column j up to `end`.
 * Returns the first column that it left out. */
static INLINED long add_lines(T *sums, int count, const T *a, long lda, struct row_reader *readers,
                              long j, long end, const struct factor *x)
{
    for (long distance = PREFETCH; j + LINE <= end; j += LINE) {
        UNROLLED
        for (int r = 0; r < count; r++)
            prefetch_ahead((readers ? (const T *)readers[r].ahead : a + r * lda) + j, LINE,
                           distance);
        UNROLLED
        for (int v = 0; v < LINE; v += WIDTH)
            store(sums + j + v, add_scaled(load(sums + j + v), count, a, lda, readers, j + v, x));
    }
    return j;
}

static INLINED void add_rows(int count, long n, const T *a, long lda, const T *x, T *sums,
                             vector *last)
{
    struct factor factors[ROWS];
    UNROLLED
    for (int r = 0; r < count; r++) {
        number factor = x[r];
        factors[r] = (struct factor){__real__ factor - (vector){0},
                                     conjugate(__imag__ factor - (vector){0})};
    }
    long j = 0;
    if (REALIGN && count > 1 && !rows_are_aligned(a, lda)) {
        struct row_reader readers[ROWS];
        UNROLLED
        for (int r = 0; r < count; r++)
            readers[r] = start_reading(a + r * lda);
        j = add_lines(sums, count, a, lda, readers, j, n - WIDTH, factors);
    }
    j = add_lines(sums, count, a, lda, 0, j, n, factors);
    for (; j + WIDTH <= n; j += WIDTH)
        store(sums + j, add_scaled(load(sums + j), count, a, lda, 0, j, factors));
    if (j < n)
        *last = add_scaled(*last, count, a, lda, 0, n - WIDTH, factors);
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

/* Adds `count` rows of sums up in the first. */
SEPARATE static void add_up(T *sums, long length, long count, long stride)
{
    for (long row = 1; row < count; row++)
        for (long j = 0; j < length; j++)
            sums[j] = TO_T(number_of(sums[j]) + sums[row * stride + j]);
}

/* Sums a thread's part of A, slab by slab, and leaves the total in its first row of sums. */
static void sum_share(const struct product *p, struct span rows, struct span columns, T *sums)
{
    long count = p->slabs;
    int is_reverse = count > 1 && is_reverse_pass();
    for (long turn = 0; turn < count; turn++) {
        long index = is_reverse ? count - 1 - turn : turn;
        struct span slab = share_of(rows.length, ROWS, index, count);
        slab.first += rows.first;
        sum_rectangle(p, slab, columns, sums + index * p->sums_stride);
    }
    add_up(sums + columns.first, columns.length, count, p->sums_stride);
}

/* Returns the elements of `work` that a thread's sums take, with SPLIT_ROWS. */
static inline long room_for_thread(const struct product *p)
{
    return p->slabs * p->sums_stride + GAP;
}

/* Makes y from the sums of `count` threads. */
SEPARATE static void finish(struct product p, struct span columns, long count)
{
    T *restrict y = p.y + columns.first, *sums = p.sums + columns.first;
    add_up(sums, columns.length, count, room_for_thread(&p));
    for (long j = 0; j < columns.length; j++)
        update(&y[j], p.alpha, sums[j], p.beta);
}

static void multiply_band(struct product p, long index)
{
    struct span columns = share_of(p.n, LINE, index, THREADS);
    p.sums += index * GAP;
    p.sums_stride += (THREADS - 1) * GAP;
    sum_share(&p, (struct span){0, p.m}, columns, p.sums);
    finish(p, columns, 1);
}

/* Returns how many slabs a thread's part is cut into. `slabs` in the manifest must give the same
 * count. */
static long slabs_for_thread(long m, long n)
{
    if (!ALTERNATE)
        return 1;
    long by_rows = m / (SPLIT_ROWS ? THREADS : 1) / SLAB_ROWS;
    long count = min_long(by_rows, m * n / THREADS / (SLAB_BYTES / (long)sizeof(T)));
    return count + !count;
}

void kernel(long m, long n, T alpha, const T *a, long lda, const T *x, T beta, T *y, void *work)
{
    if (alpha_is_zero(alpha)) {
        scale_output(1, n, beta, y, n);
        return;
    }
    struct product p = {
        m, n, alpha, beta, a, x, y, work, lda, round_up(n, LINE), slabs_for_thread(m, n)};
    struct span all_columns = {0, n};
    if (THREADS == 1) {
        multiply_band(p, 0);
    } else if (!SPLIT_ROWS) {
#pragma omp parallel for schedule(static) firstprivate(p)
        for (long index = 0; index < THREADS; index++)
            multiply_band(p, index);
    } else {
        int few = THREADS * n * (long)sizeof(T) <= FEW_SUMS_BYTES;
#pragma omp parallel firstprivate(p, all_columns)
        {
#pragma omp for schedule(static) nowait
            for (long index = 0; index < THREADS; index++)
                sum_share(&p, share_of(p.m, ROWS, index, THREADS), all_columns,
                          p.sums + index * room_for_thread(&p));
            if (!few) {
#pragma omp barrier
#pragma omp for schedule(static) nowait
                for (long index = 0; index < THREADS; index++)
                    finish(p, share_of(p.n, LINE, index, THREADS), THREADS);
            }
        }
        if (few)
            finish(p, all_columns, THREADS);
    }
}
