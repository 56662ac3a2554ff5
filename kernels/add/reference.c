/* What add computes. */
#include "../common/numbers.h"

void reference(long n, const T *a, const T *b, T *c)
{
    for (long i = 0; i < n; i++)
        c[i] = TO_T((number)a[i] + b[i]);
}
