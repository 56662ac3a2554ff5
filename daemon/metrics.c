#include "daemon/metrics.h"

#include <stdatomic.h>
#include <stdlib.h>

struct metrics {
    atomic_ulong requests, lookups[MATCH_COUNT];
};

struct metrics *metrics_create(struct error *error)
{
    return allocated(calloc(1, sizeof(struct metrics)), error);
}

void metrics_free(struct metrics *metrics)
{
    free(metrics);
}

void metrics_note_request(struct metrics *metrics, size_t route, unsigned status, double time_s)
{
    (void)route, (void)status, (void)time_s;
    metrics->requests++;
}

void metrics_note_lookup(struct metrics *metrics, enum match match)
{
    metrics->lookups[match]++;
}
