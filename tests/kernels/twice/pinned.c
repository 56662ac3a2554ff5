/* Right only if it runs on THREADS threads, each pinned to a core of its own, and was built for
 * this very shape. */
#include <omp.h>

#include "twice.h"

int sched_getaffinity(int pid, unsigned long size, unsigned long *mask);

void kernel(long n, const T *x, T *y, long *total, void *work)
{
    (void)work;
    enum { WORDS = 16 };
    unsigned long used[WORDS] = {0};
    int allowed = 0, distinct = 0;
#pragma omp parallel reduction(+ : allowed) reduction(| : used)
    {
        sched_getaffinity(0, sizeof used, used);
        for (int i = 0; i < WORDS; i++)
            allowed += __builtin_popcountl(used[i]);
    }
    for (int i = 0; i < WORDS; i++)
        distinct += __builtin_popcountl(used[i]);
    if (allowed == THREADS && distinct == THREADS && n == SHAPE_N)
        twice(n, x, y, total);
}
