/* What reduce computes: a sum in the widest type there is, rounded once. */
void reference(long n, const T *x, SUM *sum)
{
#if DTYPE_I32
    long total = 0;
#else
    long double total = 0;
#endif
    for (long i = 0; i < n; i++)
        total += x[i];
    *sum = (SUM)total;
}
