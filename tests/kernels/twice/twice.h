#pragma once

static inline void twice(long n, const T *x, T *y, long *total)
{
    for (long i = 0; i < n; i++)
        y[i] = 2 * x[i];
    *total += 1;
}
