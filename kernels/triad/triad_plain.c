/* The loop of the STREAM benchmark, with whatever the compiler makes of it. */
#include "../common/numbers.h"

void kernel(long n, T alpha, const T *a, const T *b, T *c, void *work)
{
    (void)work;
#pragma omp parallel for schedule(static)
    for (long i = 0; i < n; i++)
        c[i] = TO_T(a[i] + (number)alpha * b[i]);
}
