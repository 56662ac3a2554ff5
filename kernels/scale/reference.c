/* What scale computes. */
#include "../common/numbers.h"

void reference(long n, T alpha, const T *a, T *b)
{
    for (long i = 0; i < n; i++)
        b[i] = TO_T((number)alpha * a[i]);
}
