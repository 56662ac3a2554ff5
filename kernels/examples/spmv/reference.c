#include <stdint.h>

/* From `least` up to, but not including, `end`; `least` if there is no such number. */
static int32_t draw(uint64_t *state, long least, long end)
{
    *state = *state * 6364136223846793005UL + 1442695040888963407UL;
    return (int32_t)(end > least ? least + (long)(*state >> 33) % (end - least) : least);
}

/* Every buffer arrives full of random numbers. Those will do for `values` and `x`, but `starts`
 * must rise and `columns` must lie in the matrix. Rows get from none to twice their share. */
void init(long rows, long nonzeros, int32_t *starts, int32_t *columns, T *values, T *x, T *y)
{
    (void)values, (void)x, (void)y;
    uint64_t state = 1;
    starts[0] = 0;
    for (long row = 1; row < rows; row++)
        starts[row] = draw(&state, row * nonzeros / rows, (row + 1) * nonzeros / rows + 1);
    starts[rows] = (int32_t)nonzeros;
    for (long row = 0; row < rows; row++) {
        long count = starts[row + 1] - starts[row];
        for (long i = 0; i < count; i++)
            columns[starts[row] + i] = draw(&state, i * rows / count, (i + 1) * rows / count);
    }
}

void reference(long rows, long nonzeros, const int32_t *starts, const int32_t *columns,
               const T *values, const T *x, T *y)
{
    (void)nonzeros;
    for (long row = 0; row < rows; row++) {
        double sum = 0;
        for (long at = starts[row]; at < starts[row + 1]; at++)
            sum += (double)values[at] * x[columns[at]];
        y[row] = (T)sum;
    }
}
