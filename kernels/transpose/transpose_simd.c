/* A transpose that reads and writes whole cache lines, where the plain loop touches a line for each
 * element on one side.
 *
 * - A block of LINE by LINE elements is read at once, as rows a power of two apart evict each
 *   other. It is turned over in registers, a square of WIDTH vectors at a time.
 * - The blocks go in tiles of TILE_ROWS by TILE_COLUMNS of A, whose pages stay at hand. A's rows
 *   are asked for PREFETCH bytes ahead.
 * - NONTEMPORAL stores spare reading B before it is written, but must fill whole lines. Where B's
 *   rows do not start on one, blocks are turned into a buffer, and each row's lines cut from that.
 * - The last block of a row or column overlaps the one before, so there are no edge cases.
 * - Threads share out the longer side. */
#include "../common/shares.h"
#include "../common/vectors.h"

enum {
    /* Every CPU can shuffle within a group of this many lanes in one cheap instruction. */
    GROUP = 16 / sizeof(T),
    STAGED_ROWS = 8 * LINE,
};

/* Transposes each square of GROUP by GROUP. Each pass interleaves the upper rows with the lower
 * ones, which moves one bit of the index from the row to the lane. */
static INLINED void turn_groups(vector rows[GROUP])
{
    int_vector lane = lane_numbers();
    int_vector zip = lane / GROUP * GROUP + lane % GROUP / 2 + lane % 2 * WIDTH;
    UNROLLED
    for (int bit = 0; bit < __builtin_ctz(GROUP); bit++) {
        vector zipped[GROUP];
        UNROLLED
        for (int i = 0; i < GROUP; i++)
            zipped[i] = shuffle(rows[i / 2], rows[(i + GROUP) / 2], zip + i % 2 * (GROUP / 2));
        UNROLLED
        for (int i = 0; i < GROUP; i++)
            rows[i] = zipped[i];
    }
}

/* Transposes a square of WIDTH by WIDTH. Once the four quarters of a square are transposed, the
 * two off its diagonal only have to change places. */
static INLINED void turn_square(vector rows[WIDTH])
{
    UNROLLED
    for (int i = 0; i < WIDTH; i += GROUP)
        turn_groups(rows + i);
    UNROLLED
    for (int bit = __builtin_ctz(GROUP); bit < __builtin_ctz(WIDTH); bit++) {
        int half = 1 << bit;
        int_vector left = lane_numbers() + (lane_numbers() >> bit & 1) * (WIDTH - half);
        UNROLLED
        for (int i = 0; i < WIDTH; i++) {
            if (i & half)
                continue;
            vector upper = rows[i], lower = rows[i | half];
            rows[i] = shuffle(upper, lower, left);
            rows[i | half] = shuffle(upper, lower, left + half);
        }
    }
}

static INLINED void turn_block(const T *a, long lda, T *b, long ldb, int past_caches)
{
    vector strips[LINE / WIDTH][LINE];
    long distance = PREFETCH;
    UNROLLED
    for (int i = 0; i < LINE; i++) {
        prefetch_ahead(a + i * lda, LINE, distance);
        UNROLLED
        for (int j = 0; j < LINE; j += WIDTH)
            strips[j / WIDTH][i] = load(a + i * lda + j);
    }
    UNROLLED
    for (int strip = 0; strip < LINE / WIDTH; strip++) {
        UNROLLED
        for (int i = 0; i < LINE; i += WIDTH)
            turn_square(strips[strip] + i);
        UNROLLED
        for (int j = 0; j < WIDTH; j++, b += ldb) {
            UNROLLED
            for (int i = 0; i < LINE; i += WIDTH)
                store_either_way(b + i, strips[strip][i + j], past_caches);
        }
    }
}

SEPARATE static void turn_into_cache(const T *a, long lda, T *b, long ldb)
{
    turn_block(a, lda, b, ldb, 0);
}

SEPARATE static void turn_past_caches(const T *a, long lda, T *b, long ldb)
{
    turn_block(a, lda, b, ldb, 1);
}

/* Writes `count` elements of each of LINE rows of B, from the first element that starts a cache
 * line. To do so it reads count + LINE rows of A. */
SEPARATE static void turn_through_buffer(long count, const T *a, long lda, T *b, long ldb)
{
    _Alignas(64) T staged[LINE][STAGED_ROWS + LINE];
    for (long i = 0; i <= count; i += LINE)
        turn_into_cache(a + i * lda, lda, &staged[0][i], STAGED_ROWS + LINE);
    for (long j = 0; j < LINE; j++, b += ldb)
        for (long i = before_line(b), end = i + count; i < end; i += WIDTH)
            store_past_caches(b + i, load(&staged[j][i]));
}

/* Transposes the rows from `top` to `bottom` of a strip of A that is m rows high and a LINE
 * wide. */
static INLINED void turn_strip(long m, long top, long bottom, const T *a, long lda, T *b, long ldb)
{
    int on_lines = before_line(b) == 0 && ldb % LINE == 0;
    long i = top;
    if (NONTEMPORAL && !on_lines) {
        long end = min_long(bottom, (m / LINE - 1) * LINE);
        if (top == 0)
            turn_into_cache(a, lda, b, ldb);
        for (long count; (count = min_long(STAGED_ROWS, end - i)) > 0; i += count)
            turn_through_buffer(count, a + i * lda, lda, b + i, ldb);
    }
    for (; i < bottom; i += LINE) {
        long row = min_long(i, m - LINE);
        if (NONTEMPORAL && on_lines && row == i)
            turn_past_caches(a + row * lda, lda, b + row, ldb);
        else
            turn_into_cache(a + row * lda, lda, b + row, ldb);
    }
}

/* Transposes A tile by tile. m and n must be at least a LINE. */
static void turn_tiles(long m, long n, const T *a, long lda, T *b, long ldb)
{
    long height = round_up(TILE_ROWS, LINE), breadth = round_up(TILE_COLUMNS, LINE);
    for (long left = 0; left < n; left += breadth)
        for (long top = 0; top < m; top += height)
            for (long j = left; j < min_long(left + breadth, n); j += LINE) {
                long column = min_long(j, n - LINE);
                turn_strip(m, top, min_long(top + height, m), a + column, lda, b + column * ldb,
                           ldb);
            }
    if (NONTEMPORAL)
        drain_stores();
}

SEPARATE static void turn(long m, long n, const T *a, long lda, T *b, long ldb)
{
    if (m >= LINE && n >= LINE) {
        turn_tiles(m, n, a, lda, b, ldb);
        return;
    }
    for (long top = 0; top < m; top += LINE)
        for (long j = 0; j < n; j++)
            for (long i = top; i < min_long(top + LINE, m); i++)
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
