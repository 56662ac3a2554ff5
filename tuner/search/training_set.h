/* The trials of one kernel that the model learns from, and the process fitted to their ranks.
 * When it is full, it keeps the fastest trials and a cross-section of the rest. */
#pragma once

#include "tuner/search/gaussian.h"
#include "tuner/search/strategy.h"

struct record_row {
    struct point point;
    double time_us; /* NAN while it is open */
};

/* Starts zeroed, with its process ready for use. */
struct record {
    struct gaussian gaussian;
    struct record_row rows[GAUSSIAN_ROWS];
    size_t count;
    size_t observations_read;
    size_t fastest[GAUSSIAN_ROWS]; /* the reported rows, in order of time */
    size_t reported;
};

/* Takes in what is new on the trail, and fits the process. Returns true if the process was built
 * afresh, so that no forecast holds. */
bool record_update(struct record *record, const struct subspace_history *subspace_history,
                   double tied_share);
