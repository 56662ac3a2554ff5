/* What transpose computes, with no thought for speed. */
void reference(long m, long n, const T *a, long lda, T *b, long ldb)
{
    for (long i = 0; i < m; i++)
        for (long j = 0; j < n; j++)
            b[j * ldb + i] = a[i * lda + j];
}
