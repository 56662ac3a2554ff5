/* The numbers that shape the model. `tests/bench/search --leave-one-out` compares choices. */
#pragma once

struct model_settings {
    double opening; /* trials at random before the model is believed */
    /* Length scales, for inputs that run from 0 to 1. Long ones let a few trials set a trend. */
    double position_length;
    double power_length;
    double noise;       /* its variance, as a share of the signal's */
    double tied_share;  /* the slowest trials, which count as equally bad */
    double exploration; /* multiplies the predicted deviation */
    /* The log of the factor by which a power of two is favoured before any trial. It fades. */
    double power_prior;
    /* The model expects a trial to follow what earlier searches predict by this factor, give or
     * take `prior_doubt`. */
    double prior_belief, prior_doubt;
    double prior_noise; /* scales what is added to `noise` for a search that was unlike this one */
    double prior_tied_share; /* as `tied_share`, for earlier searches */
};
