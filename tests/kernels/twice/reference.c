#include "twice.h"

void reference(long n, const T *x, T *y, long *total)
{
    twice(n, x, y, total);
}
