/* One timing, and how its calls are made. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { MAX_SAMPLES = 10000 };

struct batch {
    int64_t warm_up_calls; /* made first, and not timed */
    int64_t calls;
    bool exact_calls;   /* calls_per_sample set `calls`, so a back end may not add to them */
    bool cold;          /* the caches are evicted before each call */
    double expected_us; /* of one call */
};

struct sample {
    double time_us; /* of one call */
    bool disturbed; /* something else had the device for part of it */
    double tick_us; /* the timer's tick, over the calls between two readings of it; 0 if too fine to
                       matter */
    double settle_s; /* how long the device takes to reach a steady speed under such calls */
};

/* What a request fixed by hand. Each is 0 if it is left to us. */
struct sampling {
    int64_t samples;
    int64_t calls_per_sample;
    double min_time_s; /* of all a candidate's timed calls together */
};
