/* The loop of the STREAM benchmark, with whatever the compiler makes of it. */
#include "../common/numbers.h"

void kernel(long n, T alpha, const T *a, T *b, void *work)
{
    (void)work;
#pragma omp parallel for schedule(static)
    for (long i = 0; i < n; i++)
        b[i] = TO_T((number)alpha * a[i]);
}
