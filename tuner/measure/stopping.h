/* How a trial samples a candidate: the size of a batch, and when there are samples enough. A trial
 * only has to tell whether the candidate belongs in the play-off. */
#pragma once

#include <stddef.h>

#include "tuner/measure/sample.h"

/* The batch for a candidate whose call takes about `call_us`. */
struct batch batch_for(const struct sampling *sampling, double call_us, bool cold);

/* About how long a batch will take. */
double batch_duration_s(const struct batch *batch);

/* Whether `count` samples, which together timed `timed_s` of calls, are all that the request asked
 * for. This is true if it asked for nothing. */
bool sampling_is_met(const struct sampling *sampling, size_t count, double timed_s);

struct stopping_rule {
    struct sampling sampling;
    double leader_us; /* the best time so far; INFINITY if there is none */
};

bool stopping_rule_is_met(const struct stopping_rule *rule, const double *times_us, size_t count,
                          double timed_s);
