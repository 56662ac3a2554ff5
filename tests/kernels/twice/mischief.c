/* Does what FAULT names, after computing the right result. */
#include <fenv.h>
#include <math.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "twice.h"

enum fault {
    none,
    prints,
    changes_rounding,
    needs_nearest_rounding,
    does_not_compile,
    segfaults,
    aborts,
    exits,
    hangs,
    overflows_stack,
    closes_its_files,
    one_wrong,
    one_nan,
    half_unwritten,
    writes_before,
    writes_after,
    adds_after,
    overruns_work,
    changes_input,
    counts_twice,
    wrong_when_tired,
    wrong_when_ragged,
    wrong_when_unaligned,
    hangs_when_ragged,
    slow_on_fresh_input,
    eats_memory,
    leaks,
};

_Static_assert(FAULT != does_not_compile, "planted \xff fault");

static long descend(long depth)
{
    volatile long frame[256] = {depth};
    return depth < 0 ? 0 : descend(depth + 1) + frame[0];
}

static void take_memory(void)
{
    enum { BYTES = 8 << 20 };
    static void *volatile taken;
    taken = malloc(BYTES);
    memset(taken, 1, BYTES);
}

static void end_the_worker(void)
{
    if (FAULT == segfaults)
        *(volatile char *)"read-only" = 0;
    if (FAULT == aborts) {
        fputs("my last words\n", stderr);
        abort();
    }
    if (FAULT == exits)
        exit(0);
    while (FAULT == hangs)
        continue;
    while (FAULT == eats_memory)
        take_memory();
    if (FAULT == leaks)
        take_memory();
    if (FAULT == overflows_stack)
        descend(0);
    for (int fd = 3; FAULT == closes_its_files && fd < 64; fd++)
        close(fd);
}

void kernel(long n, const T *x, T *y, long *total, void *work)
{
    static long calls, total_left = -1000;
    while (FAULT == hangs_when_ragged && n % 4)
        continue;
    if (FAULT == slow_on_fresh_input && *total != total_left) /* as a sort is */
        usleep(200);
    total_left = *total + 1;
    twice(FAULT == half_unwritten ? n / 2 : n, x, y, total);
    end_the_worker();
    if (FAULT == prints)
        printf("%2000s\n", "noise");
    if (FAULT == changes_rounding)
        fesetround(FE_UPWARD);
    if (FAULT == one_nan)
        y[n - 1] = NAN;
    if (FAULT == writes_before || FAULT == writes_after)
        y[FAULT == writes_before ? -1 : n] = 0;
    if (FAULT == adds_after)
        y[n] += 1;
    ((char *)work)[FAULT == overruns_work ? 64 : 63] = 0;
    if (FAULT == changes_input)
        ((T *)x)[0] += 1;
    *total += FAULT == counts_twice;
    if (FAULT == one_wrong || (FAULT == wrong_when_tired && ++calls > 20) ||
        (FAULT == wrong_when_ragged && n % 4) || (FAULT == wrong_when_unaligned && (long)x % 16) ||
        (FAULT == needs_nearest_rounding && fegetround() != FE_TONEAREST))
        y[n / 2] += 1;
}
