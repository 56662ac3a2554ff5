/* Right if FAULT is 0. With 1 its last element is wrong, with 2 it writes to an illegal address,
 * and with 3 it reads one element too many and does not use it. */
void kernel(long n, const float *x, float *y, void *work)
{
    (void)work;
    for (long i = 0; i < n; i++)
        y[i] = 2 * x[i] + 1;
    if (FAULT == 1)
        y[n - 1] += 1000;
    if (FAULT == 2)
        y[1L << 50] = 0;
    if (FAULT == 3)
        (void)*(const volatile float *)(x + n);
}
