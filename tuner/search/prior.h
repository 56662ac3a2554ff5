/* What earlier searches say of one kernel's space: a second Gaussian process, fitted once to their
 * ranks. The model of the present search takes its prediction as one more input, and so learns from
 * its own trials how far to believe it. */
#pragma once

#include "tuner/search/gaussian.h"
#include "tuner/search/strategy.h"

/* Adds the rows of one earlier search to a history, as far as it has room. It sorts the trials. */
bool prior_add_rows(struct subspace_history *history, struct proposal *trials, size_t count,
                    double likeness, struct error *error);

struct prior {
    struct gaussian gaussian;
    float weights[GAUSSIAN_ROWS];
    const struct prior_row *best[16]; /* the rows that it predicts to be fastest */
    size_t best_count;
};

/* The prior starts zeroed, and borrows the history's rows. There is at least one. */
void prior_fit(struct prior *prior, const struct subspace_history *history,
               const struct features *features, const struct model_settings *settings);

/* The predicted target, in the units of the training set's. */
float prior_at(const struct prior *prior, const struct point *point);
