/* A Gaussian process with a fitted mean and scale, over a bounded number of points.
 *
 * Its Cholesky factor grows by a row for each point and does not depend on the targets. So the
 * targets may all change from one fit to the next, as ranks do, and a forecast that is kept is
 * brought up to date in time linear in the number of points. */
#pragma once

#include "tuner/search/features.h"

enum { GAUSSIAN_ROWS = 256 };

/* Starts zeroed, but for the fields up to `count`. Its mean is a constant plus an unknown multiple
 * of each point's `prior`. That multiple is believed to be `belief`, and `doubt` is its deviation.
 */
struct gaussian {
    const struct features *features;
    float noise, belief, doubt;
    size_t count;
    float priors[GAUSSIAN_ROWS];
    float inputs[GAUSSIAN_ROWS][MAX_FEATURES];
    float factor[GAUSSIAN_ROWS][GAUSSIAN_ROWS]; /* below the diagonal; the rest is 0 */
    float inverse_diagonal[GAUSSIAN_ROWS];
    float residuals[GAUSSIAN_ROWS]; /* the targets less the mean, solved by the factor */
    double mean;
    double scale;
    double highest; /* of the targets, the believed ones included */
};

/* What the process knows of one point. Its memory starts zeroed, and may then be reused. */
struct forecast {
    size_t depth; /* the rows that it has taken in */
    float variance, prior;
    float inputs[MAX_FEATURES];
    float weights[GAUSSIAN_ROWS];
};

/* There must be room. */
void gaussian_add(struct gaussian *gaussian, const struct point *point, float prior);

/* Forgets every point. Each forecast must then be started again. */
void gaussian_clear(struct gaussian *gaussian);

/* A target for each point; higher is better. A point with NAN is still being tried, and is believed
 * to turn out as predicted, which leaves little to gain beside it. */
void gaussian_fit(struct gaussian *gaussian, const float *targets);

/* For a process that is fitted once, with no NAN and no priors. With the weights that the first
 * gives, the second predicts a target, less the constant, in time linear in the number of points.
 */
void gaussian_weights(const struct gaussian *gaussian, float *weights);
float gaussian_mean_at(const struct gaussian *gaussian, const float *weights,
                       const struct point *point);

void forecast_start(struct forecast *forecast, const struct gaussian *gaussian,
                    const struct point *point, float prior);

/* The expected improvement on the highest target. `exploration` multiplies the deviation. */
double forecast_gain(struct forecast *forecast, const struct gaussian *gaussian,
                     double exploration);
