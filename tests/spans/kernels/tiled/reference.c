void reference(long m, const T *x, T *y)
{
    for (long i = 0; i < m; i++)
        y[i] = x[i] + 1;
}
