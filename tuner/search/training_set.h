/* The trials of one kernel that the model learns from, and the process fitted to their ranks.
 * When it is full, it keeps the fastest trials and a cross-section of the rest. */
#pragma once

#include "tuner/search/prior.h"

/* It starts zeroed, but for what its process needs. */
struct training_set {
    struct gaussian gaussian;
    const struct prior
        *prior; /* NULL if there were no earlier searches, or this one has refuted them */
    struct proposal rows[GAUSSIAN_ROWS]; /* The time is NaN while a proposal is open. */
    size_t count;
    size_t reports_read;
    size_t fastest[GAUSSIAN_ROWS]; /* the reported rows, in order of time */
    size_t reported;
};

/* The target of a trial that was faster than the share `beaten` of its search's. */
float training_set_target(double beaten, double tied_share);

static inline float training_set_prior_at(const struct training_set *training,
                                          const struct point *point)
{
    return training->prior ? prior_at(training->prior, point) : 0;
}

/* Takes in what is new in the history, and fits the process. Returns true if the process was built
 * afresh, so that no forecast holds. */
bool training_set_update(struct training_set *training, const struct subspace_history *history,
                         double tied_share);
