#include "report.h"

void reference(const T *x, int n, T *y)
{
    if (!reported(x, y, 0, 0))
        for (int i = 0; i < n; i++)
            y[i] = x[i] + 1;
}
