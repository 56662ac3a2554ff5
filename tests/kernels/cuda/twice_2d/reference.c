void reference(long m, long n, const T *x, long ldx, T *y)
{
    for (long i = 0; i < m; i++)
        for (long j = 0; j < n; j++)
            y[i * n + j] = 2 * x[i * ldx + j];
}
