/* What goes into a play-off, and what comes out of it. */
#pragma once

#include "tuner/runner/runner.h"

/* Times that were not taken side by side must differ by this factor to be told apart. */
#define UNPAIRED_MARGIN 1.25

/* A kernel's stored winner for the problem. */
struct incumbent {
    struct candidate candidate; /* Its kernel is NULL if that is gone, or cannot run any more. */
    double time_us;
    const char *stale; /* why its time may no longer hold; NULL if it is fresh */
    bool noisy;
    const void *stored; /* the caller's own record of it, which the play-off does not read */
};

/* A candidate that has reached the play-off. It is entered in the rounds if there is time. */
struct finalist {
    struct candidate candidate;
    struct estimate time_us;
    size_t samples;            /* one for each round; with 0, `time_us` is that of its trial */
    double speedup_vs_default; /* over its kernel's default; NaN if that was not timed beside it */
    struct estimate vs_best; /* its time over the best's, round by round; NaN if it had no rounds */

    /* The rest is for the play-off's own use. */
    double trial_us, check_s; /* what a call and the check took in its trial */
    size_t subspace;          /* if it is eligible */
    bool eligible; /* The request allows it. Otherwise it is only there as an incumbent. */
    bool is_default, is_incumbent;
    bool entered, retired, failed, confirmed;
    size_t group;     /* The best of each group is timed to the end, as it will be reported. */
    double *times_us; /* One that retires keeps the rounds that it had, so rounds always pair up. */
    size_t disturbed_samples;
    double timed_s;           /* of its timed calls together */
    double wall_s;            /* of its samples together, with all their overhead */
    double tick_us, settle_s; /* the greatest of its samples' */
};

/* One kernel's place in the new order of the stored winners. */
struct standing {
    const struct incumbent *kept;    /* the stored winner that keeps the place; NULL if it is new */
    const struct finalist *measured; /* NULL if the stored figures stand */
    bool noisy;
    const struct finalist **ties;
    size_t tie_count;
};

/* An outcome borrows from its tuning, and from the incumbents. */
struct outcome {
    size_t counts[TRIAL_STATUS_COUNT];
    const struct finalist *best;     /* of those that the request allowed; NULL if none passed */
    const struct finalist **kernels; /* the best of each subspace, fastest first */
    size_t kernel_count;
    const char *noise;   /* why the times are not to be trusted; NULL if they are */
    const char *message; /* why there is no best; else NULL */
    char advice[256];    /* It says if the budget was too short for a build, and is else empty. */
    double elapsed_s;
    bool changes_winners;   /* The standings replace the incumbents. */
    bool overturned_winner; /* The first incumbent is out: it failed, or is no longer legal. */
    struct standing *standings;
    size_t standing_count;
};
