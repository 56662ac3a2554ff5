/* The plain loop under OpenMP's reduction: a running sum for each thread. */
void kernel(long n, const T *x, SUM *sum, void *work)
{
    (void)work;
    SUM total = 0;
#pragma omp parallel for schedule(static) reduction(+ : total)
    for (long i = 0; i < n; i++)
        total += x[i];
    *sum = total;
}
