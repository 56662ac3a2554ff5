#ifndef REPORT_H
#define REPORT_H

#include <omp.h>

enum { ASKING = 12345 };

/* If x[0] asks for it, fills y with who ran, on how many threads, and where `work` is. */
int reported(const T *x, T *y, long mark, const void *work)
{
    if (x[0] != ASKING)
        return 0;
    y[0] = (T)mark;
#pragma omp parallel
#pragma omp master
    y[1] = omp_get_num_threads();
    y[2] = (T)(unsigned long)work;
    return 1;
}

#endif
