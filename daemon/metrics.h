/* Counts of what the daemon has done since it started. Any thread may add to them. */
#ifndef HONE_METRICS_H
#define HONE_METRICS_H

#include <stddef.h>

#include "tuner/base/error.h"

enum match { MATCH_EXACT, MATCH_NEAREST, MATCH_NONE, MATCH_COUNT };

struct metrics *metrics_create(struct error *error);
void metrics_free(struct metrics *metrics);

/* These two are on the path of every look-up, so they take no lock. `route` is a row of the route
 * table, or route_count for a request that has none. The time leaves out any wait for a job. */
void metrics_note_request(struct metrics *metrics, size_t route, unsigned status, double time_s);
void metrics_note_lookup(struct metrics *metrics, enum match match);

#endif
