/* What triad computes. */
#include "../common/numbers.h"

void reference(long n, T alpha, const T *a, const T *b, T *c)
{
    for (long i = 0; i < n; i++)
        c[i] = TO_T(a[i] + (number)alpha * b[i]);
}
