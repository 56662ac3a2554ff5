void reference(long n, const float *x, double *sum)
{
    *sum = 0;
    for (long i = 0; i < n; i++)
        *sum += (double)x[i] * x[i];
}
