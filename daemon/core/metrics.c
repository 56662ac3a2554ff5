#include "daemon/core/metrics.h"

#include <stdlib.h>
#include <time.h>

/* From a look-up that is answered from memory to an upload that is compiled. */
const double latency_bounds_s[LATENCY_BOUNDS] = {1e-5, 2.5e-5, 1e-4, 2.5e-4, 1e-3, 2.5e-3,
                                                 0.01, 0.025,  0.1,  0.25,   1,    10};

struct metrics *metrics_create(size_t route_count, struct error *error)
{
    struct metrics *metrics =
        allocated(calloc(1, sizeof *metrics + (route_count + 1) * sizeof *metrics->routes), error);
    if (metrics)
        metrics->started_at_s = (double)time(NULL);
    return metrics;
}

void metrics_note_request(struct metrics *metrics, size_t route, unsigned status, double time_s)
{
    struct route_metrics *counts = &metrics->routes[route];
    size_t bucket = 0;
    while (bucket < LATENCY_BOUNDS && time_s > latency_bounds_s[bucket])
        bucket++;
    counts->buckets[bucket]++;
    counts->time_ns += (unsigned long)(time_s * 1e9);
    if (status - FIRST_STATUS < STATUS_COUNT)
        counts->statuses[status - FIRST_STATUS]++;
}

void metrics_note_lookup(struct metrics *metrics, enum match match)
{
    metrics->lookups[match]++;
}

void metrics_note_trial(struct metrics *metrics, enum trial_status status)
{
    metrics->trials[status]++;
}
