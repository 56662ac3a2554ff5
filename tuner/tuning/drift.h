/* Takes the machine's drift out of a search. A shared machine's speed changes by more in ten
 * seconds than good configs differ. So one good candidate, the reference, is timed again beside the
 * others, and their times are scaled by how much its own has changed. A time that has been scaled
 * is called a score. A zeroed `struct drift` has no reference yet. Nothing here can fail. */
#pragma once

#include "tuner/tuning/trial.h"

struct drift {
    struct candidate reference;
    double reference_us; /* its score */
    double slowdown;     /* of the reference, when it was last timed */
    double read_at_s;    /* when that was */
    double best_us;      /* the best score so far */
};

/* The time that a trial which has just passed would have measured when the search began. */
double drift_score_us(struct drift *drift, const struct trial_context *context,
                      const struct trial *trial, const struct deadline *deadline);
