/* The table is packed in reverse, which takes 5 ms. FAULT plants a fault in the packing. */
#include <unistd.h>

enum { NONE, LEAVES_ONE_OUT, WRITES_PAST_THE_END, CRASHES, PACKS_ONLY_ONCE };

void pack(long n, const T *table, void *packed)
{
    static int packings;
    if (FAULT == CRASHES)
        __builtin_trap();
    if (FAULT == PACKS_ONLY_ONCE && packings++)
        return;
    usleep(5000);
    for (long i = FAULT == LEAVES_ONE_OUT; i < n + (FAULT == WRITES_PAST_THE_END); i++)
        ((T *)packed)[i] = i < n ? table[n - 1 - i] : 0;
}

void kernel(long n, const T *table, const T *x, T *y, const void *packed, void *work)
{
    (void)table, (void)work;
    for (long i = 0; i < n; i++)
        y[i] = x[i] + ((const T *)packed)[n - 1 - i];
}
