/* Time. Code that decides by the time takes a `struct clock`, so that a test can invent one. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>

struct clock {
    double (*now_s)(void *context);
    void *context;
};

static inline double clock_now_s(const struct clock *clock)
{
    return clock->now_s(clock->context);
}

/* The machine's monotonic clock. */
double clock_monotonic_s(void);
extern const struct clock monotonic_clock;

/* From now on, each reading of that clock by this thread is also stored in `*last_read_s`. Every
 * long wait or loop reads the clock, so another thread can tell from it that this one is stuck. */
void clock_note_readings(_Atomic double *last_read_s);

/* Returns what this thread gave to clock_note_readings, or NULL. */
_Atomic double *clock_noted_readings(void);

/* Work must end at a time, which may be INFINITY, or once another thread sets a flag. */
struct deadline {
    double at_s;
    const atomic_bool *cancel; /* may be NULL */
};

static inline bool deadline_cancelled(const struct deadline *deadline)
{
    return deadline->cancel && atomic_load(deadline->cancel);
}

static inline bool deadline_passed(const struct deadline *deadline, double now_s)
{
    return now_s >= deadline->at_s || deadline_cancelled(deadline);
}
