/* The loop of the STREAM benchmark, with whatever the compiler makes of it. */

void kernel(long n, const T *a, T *b, void *work)
{
    (void)work;
#pragma omp parallel for schedule(static)
    for (long i = 0; i < n; i++)
        b[i] = a[i];
}
