#include "tuner/base/clock.h"

#include <stddef.h>
#include <time.h>

double clock_monotonic_s(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

static double monotonic_now_s(void *context)
{
    (void)context;
    return clock_monotonic_s();
}

const struct clock monotonic_clock = {monotonic_now_s, NULL};
