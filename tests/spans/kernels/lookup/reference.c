void reference(long n, const T *table, const T *x, T *y)
{
    for (long i = 0; i < n; i++)
        y[i] = x[i] + table[i];
}
