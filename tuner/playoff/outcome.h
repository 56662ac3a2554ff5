/* What goes into the end of a tuning, and what comes out of it. */
#pragma once

#include "tuner/measure/statistics.h"
#include "tuner/runner/runner.h"

/* Times that were not taken side by side must differ by this much to be told apart. */
#define UNPAIRED_MARGIN 1.25

/* A kernel's stored winner for the problem. They are given in their stored order, best first. */
struct incumbent {
    struct candidate candidate; /* its kernel is NULL if that is gone, or cannot run any more */
    double time_us;
    bool stale;
    bool noisy;
};

struct measured {
    struct candidate candidate;
    struct estimate time_us;
    size_t samples; /* 0 if there was no time for a play-off, and the figures are the trial's */
    double speedup_vs_default; /* over its kernel's default; NaN if that was not timed beside it */
};

/* One kernel's place in the new order of the stored winners. */
struct standing {
    const struct incumbent *kept;    /* the stored winner that keeps the place; NULL if it is new */
    const struct measured *measured; /* NULL if the stored figures stand */
    bool noisy;
    double speedup_vs_default; /* NaN if the default was not timed beside it */
    const struct measured **ties;
    size_t tie_count;
};

/* It borrows from its tuning, and from the incumbents. */
struct outcome {
    size_t counts[TRIAL_STATUS_COUNT];
    const struct measured *best;     /* of those that the request allowed; NULL if none passed */
    const struct measured **kernels; /* the best of each lane, fastest first */
    size_t kernel_count;
    const char *noise;   /* why the times are not to be trusted; NULL if they are */
    const char *message; /* why there is no best; else NULL */
    double elapsed_s;
    bool changes_winners;   /* the standings replace the incumbents */
    bool overturned_winner; /* the first incumbent is out: it failed, or is no longer legal */
    struct standing *standings;
    size_t standing_count;
};
