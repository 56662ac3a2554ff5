#include "tuner/tuning/drift.h"

#include <math.h>

#include "tuner/measure/stopping.h"

enum { MOST_SAMPLES = 3 };

/* A call this long evens the drift out by itself, and is too dear to repeat. */
static const double longest_call_us = 2e5;
static const double reading_s = 0.02; /* no further sample is begun after this */
static const double reading_lasts_s = 0.02;
/* A candidate this far behind is out whatever the machine did. */
static const double hopeless_margin = 2.5;
/* A smaller change is the reading's own noise. */
static const double dead_zone = 0.04;
/* The standard is changed seldom, as each new one's score brings its luck into all later ones. */
static const double better_standard = 0.7;

/* If the standard fails here, the play-off will find that out too. */
static void take_reading(struct drift *drift, const struct trial_context *context,
                         const struct deadline *deadline)
{
    struct batch batch =
        batch_for(&(struct sampling){0}, drift->standard_us, context->task.conditions.cold);
    double times_us[MOST_SAMPLES], started_s = clock_now_s(context->clock);
    size_t count = 0;
    while (count < MOST_SAMPLES && clock_now_s(context->clock) - started_s < reading_s &&
           !deadline_passed(deadline, clock_now_s(context->clock) + 2 * batch_duration_s(&batch))) {
        struct sample sample;
        struct verdict verdict;
        struct error ignored;
        if (!trial_sample(context, &drift->standard, &batch, deadline, &sample, &verdict,
                          &ignored) ||
            verdict.status != TRIAL_OK) {
            drift->standard_us = INFINITY;
            return;
        }
        times_us[count++] = sample.time_us;
    }
    if (count == 0)
        return;
    double slowdown = estimate_median(times_us, count).median / drift->standard_us;
    drift->slowdown = fabs(slowdown - 1) < dead_zone ? 1 : slowdown;
    drift->read_at_s = clock_now_s(context->clock);
}

double drift_score_us(struct drift *drift, const struct trial_context *context,
                      const struct candidate *candidate, double time_us,
                      const struct deadline *deadline)
{
    if (!drift->standard.kernel)
        *drift = (struct drift){.standard_us = INFINITY, .slowdown = 1, .best_us = INFINITY};
    if (drift->standard_us < longest_call_us && time_us < hopeless_margin * drift->best_us &&
        clock_now_s(context->clock) - drift->read_at_s > reading_lasts_s)
        take_reading(drift, context, deadline);
    double score_us = time_us / drift->slowdown;
    drift->best_us = fmin(drift->best_us, score_us);
    if (score_us < better_standard * drift->standard_us) {
        drift->standard = *candidate;
        drift->standard_us = score_us;
    }
    return score_us;
}
