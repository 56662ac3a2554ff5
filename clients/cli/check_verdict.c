#include "clients/cli/check_verdict.h"

#include <math.h>

enum { AGREEING_LOOKS = 3 };

/* Returns the look that has `rank` faster ones before it. */
static const struct look *look_at(const struct evidence *evidence, size_t rank)
{
    const struct look *looks = evidence->looks, *found = looks;
    for (size_t i = 0; i < evidence->count; i++) {
        size_t faster = 0;
        for (size_t j = 0; j < evidence->count; j++)
            faster += looks[j].timing.median_us < looks[i].timing.median_us ||
                      (looks[j].timing.median_us == looks[i].timing.median_us && j < i);
        found = faster == rank ? &looks[i] : found;
    }
    return found;
}

const struct look *evidence_typical(const struct evidence *evidence)
{
    return look_at(evidence, evidence->count / 3);
}

double evidence_ratio(const struct evidence *evidence)
{
    return evidence_typical(evidence)->timing.median_us / evidence->baseline.median_us;
}

/* Changed code must be within the tolerance both as timed and with the drift taken out: a fast
 * machine must not hide a loss. For unchanged code either will do. */
static bool is_within(const struct evidence *evidence, const struct look *look)
{
    const struct timing *baseline = &evidence->baseline;
    double time_us = look->timing.median_us;
    if (evidence->unchanged)
        return fmin(time_us, time_us / look->drift) <=
               baseline->high_us * (1 + evidence->tolerance);
    return fmax(time_us, time_us / look->most_drift) <=
           (baseline->noisy ? baseline->low_us : baseline->median_us) * (1 + evidence->tolerance);
}

bool evidence_holds(const struct evidence *evidence)
{
    size_t within = 0;
    for (size_t i = 0; i < evidence->count; i++)
        within += is_within(evidence, &evidence->looks[i]);
    return within >= AGREEING_LOOKS && 3 * within > evidence->count;
}

const char *evidence_doubt(const struct evidence *evidence, double drift_elsewhere)
{
    if (evidence->unchanged)
        return "its source, compiler, libraries and driver are the baseline's, so it is the "
               "machine that is slower";
    double limit_us = evidence->baseline.high_us * (1 + evidence->tolerance);
    size_t within = 0, quiet = 0, explained = 0;
    for (const struct look *look = evidence->looks; look < evidence->looks + evidence->count;
         look++) {
        within += is_within(evidence, look);
        quiet += !look->timing.noisy;
        explained +=
            look->timing.median_us / (isnan(look->drift) ? drift_elsewhere : look->drift) <=
            limit_us;
    }
    const struct timing *typical = &evidence_typical(evidence)->timing;
    if (within > 0)
        return "it was within the tolerance only some of the time";
    if (evidence->baseline.noisy && typical->low_us <= limit_us)
        return "the baseline was noisy: tune this problem on a quiet machine, and export again";
    if (2 * quiet <= evidence->count)
        return "another process was using the device, or the samples were scattered";
    if (typical->low_us <= limit_us)
        return isnan(evidence->looks[0].most_drift) || typical->median_us > limit_us
                   ? "the intervals reach both sides of the tolerance"
                   : "it has lost ground to an unchanged kernel, but the machine is faster";
    if (3 * explained > evidence->count)
        return "unchanged kernels are slower too";
    /* With no control, only steadiness tells a loss from a long slow spell. */
    double fastest_us = look_at(evidence, 0)->timing.median_us;
    double middle_us = look_at(evidence, evidence->count / 2)->timing.median_us;
    if (isnan(evidence->looks[0].drift) && middle_us / fastest_us > fastest_us / limit_us)
        return "its time moved from look to look by more than it is over the tolerance";
    return NULL;
}
