/* Counts of what the daemon has done since it started. Any thread may add to them, and read them.
 */
#pragma once

#include <stdatomic.h>

#include "tuner/runner/runner.h"

enum match { MATCH_EXACT, MATCH_SPAN, MATCH_NEAREST, MATCH_NONE, MATCH_COUNT };

enum { LATENCY_BOUNDS = 12, FIRST_STATUS = 200, STATUS_COUNT = 400 };

extern const double latency_bounds_s[LATENCY_BOUNDS];

struct route_metrics {
    atomic_ulong buckets[LATENCY_BOUNDS + 1]; /* over the bound before, and up to its own */
    atomic_ulong time_ns;
    atomic_ulong statuses[STATUS_COUNT];
};

struct metrics {
    double started_at_s; /* since 1970 */
    atomic_ulong lookups[MATCH_COUNT];
    atomic_ulong trials[TRIAL_STATUS_COUNT];
    struct route_metrics routes[];
};

/* The caller frees it with free. */
struct metrics *metrics_create(size_t route_count, struct error *error);

/* These two are on the path of every look-up, so they take no lock. `route` is a row of the route
 * table, or route_count for a request that has none. The time leaves out any wait for a job. */
void metrics_note_request(struct metrics *metrics, size_t route, unsigned status, double time_s);
void metrics_note_lookup(struct metrics *metrics, enum match match);

void metrics_note_trial(struct metrics *metrics, enum trial_status status);
