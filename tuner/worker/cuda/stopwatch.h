/* Times calls by the GPU's own clock. A lap is the work between two events. Before every lap, and
 * outside the timed span, inout buffers get their starting values again. If the calls are to be
 * `checked`, so do the other outputs, which then hold only what the last lap wrote. */
#pragma once

#include "tuner/worker/cuda/call.h"

/* What the events can tell on this card. */
struct timer_limits {
    double floor_us; /* what they read around a kernel that does nothing */
    double tick_us;  /* the step in which their readings move */
};

bool stopwatch_calibrate(const struct support *support, struct timer_limits *limits,
                         struct error *error);

/* Times one call that is launched without a graph. The time includes the gap before its launch,
 * some 5 us. */
bool stopwatch_once(struct call *call, bool checked, double *time_us, struct error *error);

struct batch_time {
    double call_us;
    int64_t lap_calls; /* how many calls shared a pair of events */
    bool captured;
};

/* The calls and their events are replayed as a graph, so the time does not depend on how fast the
 * host launches, even while compilers have all its cores. What cannot be captured is launched in
 * the plain way. */
bool stopwatch_batch(struct call *call, const struct batch *batch, bool checked,
                     struct batch_time *time, struct error *error);
