/* A sample is one timing of a candidate, and a batch is the calls that are made for it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* A series of samples is sorted on the stack, which bounds its length. */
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
    /* The timer's tick, divided by the calls between two readings, or 0 if too fine to matter. */
    double tick_us;
    double settle_s; /* how long the device takes to reach a steady speed under such calls */
};

/* How a request wants its candidates sampled. Each field is 0 if the request leaves it open. */
struct sampling {
    int64_t samples;
    int64_t calls_per_sample;
    double min_time_s; /* of all a candidate's timed calls together */
    /* The calls are most of a trial's cost, as a whole program's are. So the search makes few, and
     * leaves more to the play-off. */
    bool is_sparing;
};
