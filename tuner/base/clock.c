#include "tuner/base/clock.h"

#include <stddef.h>
#include <time.h>

static _Thread_local _Atomic double *noted_reading_s;

void clock_note_readings(_Atomic double *last_read_s)
{
    noted_reading_s = last_read_s;
}

_Atomic double *clock_noted_readings(void)
{
    return noted_reading_s;
}

double clock_monotonic_s(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    double now_s = (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
    if (noted_reading_s)
        atomic_store_explicit(noted_reading_s, now_s, memory_order_relaxed);
    return now_s;
}

static double monotonic_now_s(void *context)
{
    (void)context;
    return clock_monotonic_s();
}

const struct clock monotonic_clock = {monotonic_now_s, NULL};
