/* What copy computes. */

void reference(long n, const T *a, T *b)
{
    for (long i = 0; i < n; i++)
        b[i] = a[i];
}
