/* The baseline: one running sum, so that each addition of floats waits for the last. */
void kernel(long n, const T *x, SUM *sum, void *work)
{
    (void)work;
    SUM total = 0;
    for (long i = 0; i < n; i++)
        total += x[i];
    *sum = total;
}
