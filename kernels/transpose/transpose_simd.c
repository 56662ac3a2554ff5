/* A transpose that reads and writes whole vectors, where the plain loop touches a line for each
 * element on one side.
 *
 * - A square of WIDTH vectors is turned over in registers. Squares are stacked a cache line high,
 * so that each row of B gets a whole line at once.
 * - The stacks go in tiles of TILE_ROWS by TILE_COLUMNS of A, whose lines and pages stay at hand.
 *   A's rows are asked for PREFETCH bytes ahead.
 * - NONTEMPORAL stores spare reading B before it is written. They need rows that start on a line.
 * - The last stack of a row or column overlaps the one before, so there are no edge cases.
 * - Threads share out the longer side. */
#include "../common/shares.h"
#include "../common/vectors.h"

/* Zipping the upper rows with the lower moves one bit from a row's number to a lane's. */
static INLINED void turn_square(vector rows[WIDTH])
{
    int_vector zip = lane_numbers() / 2 + (lane_numbers() & 1) * WIDTH;
    UNROLLED
    for (int bit = 0; bit < __builtin_ctz(WIDTH); bit++) {
        vector zipped[WIDTH];
        UNROLLED
        for (int i = 0; i < WIDTH; i++)
            zipped[i] = shuffle(rows[i / 2], rows[(i + WIDTH) / 2], zip + i % 2 * (WIDTH / 2));
        UNROLLED
        for (int i = 0; i < WIDTH; i++)
            rows[i] = zipped[i];
    }
}

/* LINE rows by WIDTH columns of A. */
SEPARATE static void turn_stack(const T *a, long lda, T *b, long ldb)
{
    vector rows[LINE];
    long distance = PREFETCH;
    UNROLLED
    for (int i = 0; i < LINE; i++) {
        rows[i] = load(a + i * lda);
        prefetch_ahead(a + i * lda, WIDTH, distance);
    }
    UNROLLED
    for (int i = 0; i < LINE; i += WIDTH)
        turn_square(rows + i);
    int past_caches = NONTEMPORAL && before_line(b) == 0 && ldb % LINE == 0;
    UNROLLED
    for (int j = 0; j < WIDTH; j++) {
        UNROLLED
        for (int i = 0; i < LINE; i += WIDTH) {
            if (past_caches)
                store_past_caches(b + j * ldb + i, rows[i + j]);
            else
                store(b + j * ldb + i, rows[i + j]);
        }
    }
}

/* m is at least a LINE, and n a WIDTH. */
static void turn_tiles(long m, long n, const T *a, long lda, T *b, long ldb)
{
    long height = round_up(TILE_ROWS, LINE), breadth = round_up(TILE_COLUMNS, WIDTH);
    for (long left = 0; left < n; left += breadth)
        for (long top = 0; top < m; top += height)
            for (long j = left; j < lesser(left + breadth, n); j += WIDTH)
                for (long i = top; i < lesser(top + height, m); i += LINE) {
                    long row = lesser(i, m - LINE), column = lesser(j, n - WIDTH);
                    turn_stack(a + row * lda + column, lda, b + column * ldb + row, ldb);
                }
    if (NONTEMPORAL)
        drain_stores();
}

SEPARATE static void turn(long m, long n, const T *a, long lda, T *b, long ldb)
{
    if (m >= LINE && n >= WIDTH) {
        turn_tiles(m, n, a, lda, b, ldb);
        return;
    }
    for (long top = 0; top < m; top += LINE)
        for (long j = 0; j < n; j++)
            for (long i = top; i < lesser(top + LINE, m); i++)
                b[j * ldb + i] = a[i * lda + j];
}

void kernel(long m, long n, const T *a, long lda, T *b, long ldb, void *work)
{
    (void)work;
    if (THREADS == 1) {
        turn(m, n, a, lda, b, ldb);
        return;
    }
#pragma omp parallel for schedule(static)
    for (long index = 0; index < THREADS; index++) {
        struct span band = share_of(m > n ? m : n, LINE, index, THREADS);
        if (m > n)
            turn(band.length, n, a + band.first * lda, lda, b + band.first, ldb);
        else
            turn(m, band.length, a + band.first, lda, b + band.first * ldb, ldb);
    }
}
