/* A call takes US microseconds by the clock, however fast the machine is. TWIN changes nothing. */
#include <omp.h>

#include "twice.h"

void kernel(long n, const T *x, T *y, long *total, void *work)
{
    (void)work;
    double until_s = omp_get_wtime() + (double)US * 1e-6;
    twice(n, x, y, total);
    while (omp_get_wtime() < until_s)
        continue;
}
