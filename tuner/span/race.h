/* Times some candidates side by side on one shape. It is a short play-off, for a span, which has
 * hundreds of shapes. As with a runner, it fails only for a fault that is not a candidate's. */
#pragma once

#include "tuner/tuning/trial.h"

enum { MOST_RACE_ROUNDS = 31 };

/* The caller gives the trial's candidate, `varying` and `needs_check`. */
struct racer {
    struct trial trial;
    unsigned varying; /* the dims that it is not built for, as in struct problem */
    bool needs_check;
    size_t samples, disturbed_samples;
    double times_us[MOST_RACE_ROUNDS];
};

struct race {
    struct trial_context context; /* Its task's check is the one for those that need one. */
    struct racer *racers;
    size_t count;
    size_t rounds;  /* at most MOST_RACE_ROUNDS */
    double until_s; /* No round but the first is begun after this moment. */
    const atomic_bool *cancel;
};

/* Gives each racer a verdict and, if that is ok, a time. One that is far behind leaves early. */
bool race_run(const struct race *race, struct rng *rng, struct error *error);
