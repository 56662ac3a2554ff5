/* Goes down strips of STRIP columns, so that the three rows in use stay in the first cache. */
#include "diffuse.h"

void kernel(long w, long h, T rate, const T *restrict now, T *restrict next, void *work)
{
    (void)work;
#pragma omp parallel
    for (long first = 1; first < w - 1; first += STRIP) {
        long end = first + STRIP < w - 1 ? first + STRIP : w - 1;
#pragma omp for schedule(static) nowait
        for (long y = 1; y < h - 1; y++)
            for (long x = first; x < end; x++)
                next[y * w + x] = DIFFUSED(&now[y * w + x], w, rate);
    }
}
