#include <string.h>

#include "lookout.h"

void kernel(long n, const T *x, T *y, void *work)
{
    (void)work;
    look_out("seen_by_cpu");
    memcpy(y, x, (size_t)n * sizeof *x);
}
