/* The candidates that reached the end of a tuning, with what is known of each. */
#pragma once

#include "tuner/base/arena.h"
#include "tuner/playoff/outcome.h"
#include "tuner/playoff/rounds.h"

#define ANY_SUBSPACE SIZE_MAX

struct finalist {
    struct measured
        measured; /* with its trial's figures, until the play-off has given it its own */
    double trial_us;
    double check_s;
    bool
        eligible; /* the request allows it; else it is a stored winner, there to defend its place */
    size_t subspace; /* if it is eligible */
    bool defends;    /* it is a stored winner */
    bool is_default;
    bool failed;
    bool rechecked;
    struct entrant *entrant; /* NULL if there was no time to enter it */
};

struct field {
    struct finalist *finalists;
    size_t count;
    const struct incumbent *incumbents;
    size_t incumbent_count;
    bool is_fixed_by_hand; /* its batches, so that its times may include the clock's own cost */
    double stolen_share;   /* of the cores' time in the play-off, by a hypervisor */
    bool *evicted;         /* for each incumbent: it has failed, or is no longer legal */
};

/* NULL if the candidate is not there. */
struct finalist *field_find(const struct field *field, const struct candidate *candidate);

/* Fills in the outcome's best, kernels, noise and standings, from the arena. */
bool field_rank(const struct field *field, struct arena *arena, struct outcome *outcome,
                struct error *error);
