/* For tests that need many trials. Each BUILD is a module of its own, and RUN changes nothing. With
 * FLAW it is wrong on odd sizes from 3, which only the checks before a play-off try. */
#include "twice.h"

void kernel(long n, const T *x, T *y, long *total, void *work)
{
    (void)work;
    twice(n, x, y, total);
    y[0] += (T)(FLAW * (n > 1 && n % 2));
}
