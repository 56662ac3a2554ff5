void reference(long n, const float *x, float *y)
{
    for (long i = 0; i < n; i++)
        y[i] = 2 * x[i] + 1;
}
