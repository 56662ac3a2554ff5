#include "tuner/tuning/drift.h"

#include <math.h>

#include "tuner/measure/stopping.h"

/* A reading of the drift takes this many samples, the fewest whose median ignores an outlier. */
enum { MOST_SAMPLES = 3 };

/* A call this long evens the drift out by itself, and is too costly to repeat. */
static const double longest_call_us = 2e5;
/* In a sparing search, a reading of longer calls would be one sample, and add more noise than it
 * took out. */
static const double longest_sparing_call_us = 5e3;
/* A reading begins no further sample after this time, and is then used for about as long, so that
 * readings never take much more than half of a search. */
static const double reading_s = 0.02, reading_lasts_s = 0.02;
/* A sample is begun only if there is time for this many, as it may take longer than expected. */
static const double sample_slack = 2;
/* A candidate this far behind is out whatever the machine did. */
static const double hopeless_margin = 2.5;
/* A smaller change is the reading's own noise. */
static const double dead_zone = 0.04;
/* The reference is changed seldom, as each new one's score brings its luck into all later ones. */
static const double better_reference = 0.7;

/* If the reference fails here, the play-off will find that out too. */
static void take_reading(struct drift *drift, const struct trial_context *context,
                         const struct deadline *deadline)
{
    struct batch batch =
        batch_for(&(struct sampling){0}, trial_call_us(context, drift->reference_us),
                  context->task.conditions.cold);
    double times_us[MOST_SAMPLES], started_s = clock_now_s(context->clock);
    size_t count = 0;
    while (count < MOST_SAMPLES && clock_now_s(context->clock) - started_s < reading_s &&
           !deadline_passed(deadline, clock_now_s(context->clock) +
                                          sample_slack * batch_duration_s(&batch))) {
        struct sample sample;
        struct verdict verdict;
        struct error ignored;
        if (!trial_sample(context, &drift->reference, &batch, deadline, &sample, &verdict,
                          &ignored) ||
            verdict.status != TRIAL_OK) {
            drift->reference_us = INFINITY;
            return;
        }
        times_us[count++] = sample.time_us;
    }
    if (count == 0)
        return;
    double slowdown = estimate_median(times_us, count).median / drift->reference_us;
    drift->slowdown = fabs(slowdown - 1) < dead_zone ? 1 : slowdown;
    drift->read_at_s = clock_now_s(context->clock);
}

double drift_score_us(struct drift *drift, const struct trial_context *context,
                      const struct trial *trial, const struct deadline *deadline)
{
    double time_us = trial->time_us.median;
    if (!drift->reference.kernel)
        *drift = (struct drift){.reference_us = INFINITY, .slowdown = 1, .best_us = INFINITY};
    double longest_us = context->sampling.is_sparing ? longest_sparing_call_us : longest_call_us;
    if (isfinite(drift->reference_us) && trial_call_us(context, drift->reference_us) < longest_us &&
        time_us < hopeless_margin * drift->best_us &&
        clock_now_s(context->clock) - drift->read_at_s > reading_lasts_s)
        take_reading(drift, context, deadline);
    double score_us = time_us / drift->slowdown;
    drift->best_us = fmin(drift->best_us, score_us);
    if (score_us < better_reference * drift->reference_us) {
        drift->reference = trial->candidate;
        drift->reference_us = score_us;
    }
    return score_us;
}
