/* gemv at the speed at which A can be read.
 *
 * - ROWS rows are multiplied by x at once, so a vector of x is loaded once for all of them, and
 *   with UNROLL vectors of each there are ROWS * UNROLL sums that do not wait for each other.
 * - A complex row is a real one of twice the length. It is multiplied by x's real parts and by its
 *   imaginary parts apart, and the second sum is turned by i at the end.
 * - The rows' lanes are added up together, in a third of the steps that they would take apart.
 * - A row's last vector overlaps the one before, with the lanes that were counted masked off.
 * - With REALIGN, rows that are not aligned are read by row_reader.h, which changes no bit.
 * - Each thread has a band of rows. With ALTERNATE, every other call takes its slabs last to first,
 *   which changes no bit of the result. */
#include "../common/reverse_pass.h"
#include "../common/row_reader.h"
#include "../common/shares.h"
#include "../common/zero_alpha.h"

/* Adds the products of the elements from `j` on, in the lanes of `mask`. `readers` may be null. */
static INLINED void add_products(vector sums[ROWS][PARTS], const T *const rows[ROWS],
                                 struct row_reader *readers, const T *x, long j, int_vector mask)
{
    vector factors = (vector)((int_vector)load(x + j) & mask);
    UNROLLED
    for (int r = 0; r < ROWS; r++) {
        vector a =
            (vector)((int_vector)(readers ? read_at(&readers[r], j) : load(rows[r] + j)) & mask);
        if (PARTS == 2)
            a = in_register(a);
        UNROLLED
        for (int part = 0; part < PARTS; part++)
            sums[r][part] += a * shuffle(factors, factors, (lane_numbers() & -PARTS) + part);
    }
}

/* Element i of the result is the sum of the elements of terms[i], for up to WIDTH of them. Each
 * step merges two vectors into one, which has half as many partial sums of each. */
static INLINED vector sums_of_elements(int count, vector *terms)
{
    UNROLLED
    for (int bit = PARTS - 1; bit < __builtin_ctz(LANES); bit++) {
        int half = 1 << bit, apart = half / PARTS;
        int_vector left = lane_numbers() + (lane_numbers() >> bit & 1) * (LANES - half);
        UNROLLED
        for (int i = 0; i < count; i += 2 * apart) {
            vector x = terms[i], y = terms[i + apart < count ? i + apart : i];
            terms[i] = i + apart < count ? shuffle(x, y, left) + shuffle(x, y, left + half)
                                         : x + swap_lanes(x, half);
        }
    }
    return terms[0];
}

/* Adds whole steps of UNROLL vectors, from column j up to `end`. Returns the first column that
 * it left out. */
static INLINED long add_steps(vector sums[UNROLL][ROWS][PARTS], const T *const rows[ROWS],
                              struct row_reader *readers, const T *x, long j, long end)
{
    enum { STEP = UNROLL * WIDTH };
    for (long distance = PREFETCH; j + STEP <= end; j += STEP) {
        UNROLLED
        for (int r = 0; r < ROWS; r++)
            prefetch_ahead((readers ? (const T *)readers[r].ahead : rows[r]) + j, STEP, distance);
        UNROLLED
        for (long v = 0; v < UNROLL; v++)
            add_products(sums[v], rows, readers, x, j + v * WIDTH, ~(int_vector){0});
    }
    return j;
}

/* Sets `dots` to the dot products of ROWS rows with x. n must be at least WIDTH, and `dots` must
 * have room for whole vectors. */
static INLINED void multiply_rows(long n, const T *const rows[ROWS], int realigns, const T *x,
                                  T *dots)
{
    const int_vector all = ~(int_vector){0};
    vector sums[UNROLL][ROWS][PARTS] = {0};
    long j = 0;
    if (realigns) {
        struct row_reader readers[ROWS];
        UNROLLED
        for (int r = 0; r < ROWS; r++)
            readers[r] = start_reading(rows[r]);
        j = add_steps(sums, rows, readers, x, j, n - WIDTH);
    }
    j = add_steps(sums, rows, 0, x, j, n);
    for (; j + WIDTH <= n; j += WIDTH)
        add_products(sums[0], rows, 0, x, j, all);
    if (j < n)
        add_products(sums[0], rows, 0, x, n - WIDTH,
                     lane_numbers() >= (int)(j + WIDTH - n) * PARTS);
    vector terms[ROWS];
    UNROLLED
    for (int r = 0; r < ROWS; r++) {
        vector first = sums[0][r][0], second = sums[0][r][PARTS - 1];
        UNROLLED
        for (int v = 1; v < UNROLL; v++) {
            first += sums[v][r][0];
            second += sums[v][r][PARTS - 1];
        }
        terms[r] = first;
        if (PARTS == 2)
            terms[r] += times_i(second);
    }
    UNROLLED
    for (int r = 0; r < ROWS; r += WIDTH)
        store(dots + r, sums_of_elements((int)min_long(WIDTH, ROWS - r), terms + r));
}

SEPARATE static void multiply_slab(long m, long n, T alpha, const T *a, long lda, const T *x,
                                   T beta, T *y)
{
    for (long i = 0; n < WIDTH && i < m; i++) {
        number dot = 0;
        for (long j = 0; j < n; j++)
            dot += times(a[i * lda + j], x[j]);
        update(&y[i], alpha, dot, beta);
    }
    for (long i = 0; n >= WIDTH && i < m; i += ROWS) {
        const T *rows[ROWS];
        T dots[ROWS + WIDTH];
        UNROLLED
        /* Past the end of A, the last row is repeated, and its results are dropped. */
        for (int r = 0; r < ROWS; r++)
            rows[r] = a + min_long(i + r, m - 1) * lda;
        multiply_rows(n, rows, REALIGN && !rows_are_aligned(a, lda), x, dots);
        UNROLLED
        for (int r = 0; r < ROWS; r++)
            if (i + r < m)
                update(&y[i + r], alpha, number_of(dots[r]), beta);
    }
}

static INLINED void multiply_band(long m, long n, T alpha, const T *a, long lda, const T *x, T beta,
                                  T *y)
{
    if (!ALTERNATE || !is_reverse_pass()) {
        multiply_slab(m, n, alpha, a, lda, x, beta, y);
        return;
    }
    long height = round_up(ceil_div(SLAB_BYTES, (n + 1) * (long)sizeof(T)), ROWS);
    for (long i = (m - 1) / height * height; i >= 0; i -= height)
        multiply_slab(min_long(height, m - i), n, alpha, a + i * lda, lda, x, beta, y + i);
}

void kernel(long m, long n, T alpha, const T *a, long lda, const T *x, T beta, T *y, void *work)
{
    (void)work;
    if (alpha_is_zero(alpha)) {
        scale_output(1, m, beta, y, m);
        return;
    }
    if (THREADS == 1) {
        multiply_band(m, n, alpha, a, lda, x, beta, y);
        return;
    }
#pragma omp parallel for schedule(static)
    for (long index = 0; index < THREADS; index++) {
        struct span band = share_of(m, ROWS, index, THREADS);
        multiply_band(band.length, n, alpha, a + band.first * lda, lda, x, beta, y + band.first);
    }
}
