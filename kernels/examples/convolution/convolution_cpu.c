/* A tile of sums stays in registers while the filter passes over it. The manifest's constraint
 * leaves half of the registers for the input. */
enum { SIDE = 2 * RADIUS + 1 };

/* Inlined, so that a whole tile has loops of a known length. */
static inline __attribute__((always_inline)) void
convolve(long columns, long rows, long w, const float *input, const float *filter, float *output)
{
    long stride = w + 2L * RADIUS;
    float sums[TILE_Y][TILE_X] = {0};
    for (long i = 0; i < SIDE; i++)
        for (long j = 0; j < SIDE; j++)
            for (long y = 0; y < rows; y++)
#pragma omp simd
                for (long x = 0; x < columns; x++)
                    sums[y][x] += input[(y + i) * stride + x + j] * filter[i * SIDE + j];
    for (long y = 0; y < rows; y++)
        for (long x = 0; x < columns; x++)
            output[y * w + x] = sums[y][x];
}

void kernel(int w, int h, const float *input, const float *filter, float *output, void *work)
{
    (void)work;
#pragma omp parallel for schedule(static)
    for (long y = 0; y < h; y += TILE_Y) {
        for (long x = 0; x < w; x += TILE_X) {
            const float *from = &input[y * (w + 2L * RADIUS) + x];
            long columns = w - x < TILE_X ? w - x : TILE_X, rows = h - y < TILE_Y ? h - y : TILE_Y;
            if (columns == TILE_X && rows == TILE_Y)
                convolve(TILE_X, TILE_Y, w, from, filter, &output[y * w + x]);
            else
                convolve(columns, rows, w, from, filter, &output[y * w + x]);
        }
    }
}
