void reference(long n, const T *x, T *y)
{
    for (long i = 0; i < n; i++)
        y[i] = x[i];
}
