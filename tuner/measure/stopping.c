#include "tuner/measure/stopping.h"

#include <math.h>

#include "tuner/measure/statistics.h"

/* The median of three samples ignores one outlier, and more than nine are left to the play-off. */
enum { FEWEST_SAMPLES = 3, MOST_SAMPLES = 9 };

/* A batch is long enough that reading the clock and starting the threads do not count, and short
 * enough to fit between two turns of another process. */
static const double longest_batch_us = 1000;
/* A batch may be as short as this if it still holds enough calls to even them out. */
static const double shortest_batch_us = 300, enough_calls = 16;
/* A call this long loses next to nothing to its own cold code. */
static const double needs_no_warm_up_us = 5000;
/* The calls that warm a batch up are this share of those that are timed. */
static const double warm_up_share = 0.25;
/* No call is taken to be shorter than this, so that the number of calls in a batch is bounded. */
static const double shortest_call_us = 1e-3;
/* A request's `min_time_s` is spread over this many samples, which give a narrow interval. */
static const double samples_in_min_time = 50;
/* It takes about this long to evict the caches before a cold call. */
static const double eviction_us = 10000;

/* Samples are steady if their median is within this share of the fastest. */
static const double steady_spread = 0.02;
/* Long samples even the noise out by themselves. The fewest samples will do once they have timed
 * `long_trial_s` of calls, and any number once they have timed `longest_trial_s`. */
static const double long_trial_s = 0.1, longest_trial_s = 1;
/* A candidate that is this far behind the leader in two samples will not reach the play-off. */
static const double behind_margin = 1.25;
/* One sample shows that, if it is this far behind and too long for one interruption to explain. */
static const double far_behind_margin = 2, convincing_sample_s = 0.03;
/* A sparing trial that has timed this much takes a second sample only of a new leader. */
static const double sparing_sample_s = 0.005;

struct batch batch_for(const struct sampling *sampling, double call_us, bool cold)
{
    struct batch batch = {.calls = sampling->calls_per_sample,
                          .exact_calls = sampling->calls_per_sample > 0,
                          .cold = cold,
                          .expected_us = call_us};
    double batch_us = fmin(longest_batch_us, fmax(shortest_batch_us, enough_calls * call_us));
    double samples = sampling->samples ? (double)sampling->samples : samples_in_min_time;
    double target_us = fmax(batch_us, sampling->min_time_s * 1e6 / samples);
    if (batch.calls == 0)
        batch.calls = cold ? 1 : (int64_t)ceil(target_us / fmax(call_us, shortest_call_us));
    if (call_us < needs_no_warm_up_us && !cold)
        batch.warm_up_calls =
            (int64_t)ceil(fmin((double)batch.calls, batch_us / call_us) * warm_up_share);
    return batch;
}

double batch_duration_s(const struct batch *batch)
{
    double call_us = batch->expected_us + (batch->cold ? eviction_us : 0);
    return call_us * 1e-6 * (double)(batch->warm_up_calls + batch->calls);
}

bool sampling_is_met(const struct sampling *sampling, size_t count, double timed_s)
{
    if (sampling->samples)
        return count >= (size_t)sampling->samples;
    return count >= MAX_SAMPLES || timed_s >= sampling->min_time_s;
}

bool stopping_rule_is_met(const struct stopping_rule *rule, const double *times_us, size_t count,
                          double timed_s)
{
    if (count == 0 || !sampling_is_met(&rule->sampling, count, timed_s))
        return false;
    if (rule->sampling.samples || count >= MOST_SAMPLES || timed_s > longest_trial_s)
        return true;
    if (rule->sampling.is_sparing && timed_s > sparing_sample_s)
        return count > 1 || *times_us > rule->leader_us;
    /* Noise only adds time, so it is the fastest sample that says whether it can catch up. */
    double fastest_us = INFINITY;
    for (size_t i = 0; i < count; i++)
        fastest_us = fmin(fastest_us, times_us[i]);
    if (fastest_us > far_behind_margin * rule->leader_us && timed_s > convincing_sample_s)
        return true;
    if (fastest_us > behind_margin * rule->leader_us && count > 1)
        return true;
    double median_us = estimate_median(times_us, count).median;
    return count >= FEWEST_SAMPLES &&
           (median_us <= fastest_us * (1 + steady_spread) || timed_s > long_trial_s);
}
