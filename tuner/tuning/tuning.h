/* The search for the best candidates for one problem on one device. playoff/playoff.h then picks
 * the winner among them. A tuning is done in short steps, so that several can take turns on a
 * device, and only the time inside its own steps is charged to its budget. It knows neither
 * requests nor the store. A candidate's failure is recorded as a trial; a function here fails only
 * for a fault of the op's or the machine's. */
#pragma once

#include "tuner/catalog/kernel_space.h"
#include "tuner/search/search.h"
#include "tuner/tuning/trial.h"

/* The search gets this share of the budget, and the rest is kept for the play-off. */
#define SEARCH_SHARE 0.75

/* All that a plan points to must outlive the tuning. */
struct tuning_plan {
    struct trial_context context;
    const struct kernel *const *kernels;
    size_t kernel_count;
    struct overrides overrides;
    /* The knobs whose values are reported separately. The list ends with NULL, or is NULL. */
    const char *const *by;
    const struct strategy *strategy;
    double budget_s;           /* may be INFINITY */
    double max_trials;         /* may be INFINITY */
    size_t max_listed_configs; /* for a strategy that tries every config */
    /* How long the last build took, for the tunings of one job to share. It may be NULL. */
    double *shared_build_s;
    const atomic_bool *cancel;
    /* This is told of each trial as it ends, and again if a later check fails the candidate. If it
     * returns false, the tuning fails. */
    bool (*record)(void *record_context, const struct trial *trial, struct error *error);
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

/* Takes in a trial of an earlier, interrupted run, so that it is not repeated. It reads the trial's
 * candidate, verdict, median time and `spent_s`. Call it before the first step. */
bool tuning_recall(struct tuning *tuning, const struct trial *trial, struct error *error);

/* Names a candidate that is likely to be good, the likeliest first, before the first step. A knob's
 * values may depend on the shape, so the nearest ones stand in. */
bool tuning_hint(struct tuning *tuning, const struct candidate *candidate, struct error *error);

/* The first says whether the strategy would learn from earlier searches. The second gives the point
 * whose values are nearest to a candidate's, legal or not, and returns false if its kernel is not
 * searched. The third takes the points of one such search, with their times, as search_learn_from
 * does. */
bool tuning_learns(const struct tuning *tuning);
bool tuning_nearest_point(const struct tuning *tuning, const struct candidate *candidate,
                          struct proposal *proposal);
bool tuning_learn_from(struct tuning *tuning, struct proposal *trials, size_t count,
                       double likeness, struct error *error);

/* For a caller that holds no play-off: lists up to `most` of the candidates that passed. The best
 * of each kernel and number of threads comes first, unless it is far behind, and then the fastest
 * others. */
size_t tuning_leaders(const struct tuning *tuning, struct candidate *leaders, size_t most);

enum tuning_step { TUNING_GOES_ON, TUNING_SEARCHED, TUNING_FAILED };

/* Builds a few candidates, or tries one. */
enum tuning_step tuning_step(struct tuning *tuning, struct error *error);
