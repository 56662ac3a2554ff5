/* The tuning of one problem on one device: a search, then a play-off. It is done in short steps,
 * so that several can take turns on a device, and only the time inside its own steps is charged to
 * its budget. It knows neither requests nor the store. */
#pragma once

#include "tuner/catalog/kernel_space.h"
#include "tuner/playoff/outcome.h"
#include "tuner/search/search.h"
#include "tuner/tuning/trial.h"

struct trial {
    const struct candidate *candidate;
    enum trial_status status;
    double time_us; /* NaN unless it is ok */
    const char *message;
    double spent_s;                  /* of the budget, when it ended */
    const struct readings *readings; /* may be NULL */
};

/* All that it points to must outlive the tuning. */
struct tuning_plan {
    struct trial_context context;
    const struct kernel *const *kernels;
    size_t kernel_count;
    struct overrides overrides;
    const char *const
        *by; /* knobs whose values are reported separately; ends with NULL, or is NULL */
    const struct strategy *strategy;
    double budget_s;           /* may be INFINITY */
    double max_trials;         /* may be INFINITY */
    size_t max_listed_configs; /* for a strategy that tries every config */
    /* How long the last build took, for the tunings of one job to share. It may be NULL. */
    double *shared_build_s;
    const atomic_bool *cancel;
    /* Told of each trial as it ends, and again if a later check fails it. False stops the tuning.
     */
    bool (*record)(void *context, const struct trial *trial, struct error *error);
    void *record_context;
};

struct tuning;

/* Refuses a plan that no kernel has a legal config for (of those that have an overridden knob, if
 * any do), or that is too large for its strategy. It does not use the runner, and it passes a plan
 * that it cannot decide by the deadline. */
bool tuning_plan_check(const struct tuning_plan *plan, const struct deadline *deadline,
                       struct error *error);

struct tuning *tuning_create(const struct tuning_plan *plan, struct error *error);
void tuning_free(struct tuning *tuning);

/* Before the first step: a trial from an earlier, interrupted run, which is not repeated. */
bool tuning_recall(struct tuning *tuning, const struct trial *trial, struct error *error);

/* Before the first step: a candidate that is likely to be good. Give the likeliest first. */
bool tuning_hint(struct tuning *tuning, const struct candidate *candidate, struct error *error);

enum tuning_step { TUNING_GOES_ON, TUNING_SEARCHED, TUNING_FAILED };

/* Builds a few candidates, or tries one. */
enum tuning_step tuning_step(struct tuning *tuning, struct error *error);

/* Holds the play-off, in one go. If the tuning is cancelled, the outcome has the trials' figures
 * and changes no winner; the device is then not used, so any thread may call this. */
bool tuning_finish(struct tuning *tuning, const struct incumbent *incumbents, size_t count,
                   struct outcome *outcome, struct error *error);
