/* Right if FAULT is 0. With 1 its last element is wrong, and with 2 it writes to an illegal
 * address. */
void kernel(long n, const float *x, float *y, void *work)
{
    (void)work;
    for (long i = 0; i < n; i++)
        y[i] = 2 * x[i] + 1;
    if (FAULT == 1)
        y[n - 1] += 1000;
    if (FAULT == 2)
        y[1L << 50] = 0;
}
