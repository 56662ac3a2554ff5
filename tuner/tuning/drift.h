/* Takes the machine's drift out of a search. A shared machine's speed changes by more in ten
 * seconds than good configs differ, so one good candidate is timed again beside the others, and
 * their times are scaled by how much it has changed. A zeroed gauge has no such candidate yet. */
#pragma once

#include "tuner/tuning/trial.h"

struct drift {
    struct candidate standard;
    double standard_us; /* its score */
    double slowdown;    /* at the last reading */
    double read_at_s;
    double best_us; /* the best score so far */
};

/* What `time_us`, which the candidate has just taken, would have been when the search began. */
double drift_score_us(struct drift *drift, const struct trial_context *context,
                      const struct candidate *candidate, double time_us,
                      const struct deadline *deadline);
