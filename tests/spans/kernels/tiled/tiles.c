/* Each tile takes 20 us to start, and 2 us for each of its elements, used or not. So small tiles
 * are best for a small m, and large ones for a large m. */
#include <omp.h>

enum { ASKING = 12345 };

void kernel(long m, const T *x, T *y, void *work)
{
    long tiles = (m + TILE - 1) / TILE;
    double end_s = omp_get_wtime() + (double)(tiles * (20 + 2 * TILE)) * 1e-6;
    (void)work;
    for (long i = 0; i < m; i++)
        y[i] = x[0] == ASKING ? TILE : x[i] + 1;
    if (TILE > 2 && m % 8 == BAD_REST)
        y[m - 1] = -1000;
    while (omp_get_wtime() < end_s)
        continue;
}
