/* Rows differ in length, so threads take CHUNK of them at a time. The reads of x jump about, so
 * each is asked for PREFETCH elements early. */
#include <stdint.h>

void kernel(long rows, long nonzeros, const int32_t *starts, const int32_t *columns,
            const T *values, const T *x, T *y, void *work)
{
    (void)work;
#pragma omp parallel for schedule(dynamic, CHUNK)
    for (long row = 0; row < rows; row++) {
        T sum = 0;
        for (long at = starts[row]; at < starts[row + 1]; at++) {
            if (PREFETCH > 0 && at + PREFETCH < nonzeros)
                __builtin_prefetch(&x[columns[at + PREFETCH]]);
            sum += values[at] * x[columns[at]];
        }
        y[row] = sum;
    }
}
