/* Who enters a play-off, and the checks that they must pass first. */
#pragma once

#include "tuner/playoff/ranking.h"
#include "tuner/tuning/tuning_state.h"

/* The end of one tuning. finals.c sets it up, and plays the entrants that admission leaves in it.
 */
struct finals {
    struct tuning_state *tuning_state;
    const struct trial_context *context;
    struct field field;
    struct attempt **ranked; /* the attempts that passed, fastest first */
    size_t ranked_count;
    struct entrant *entrants;
    struct finalist **entered; /* the finalist of each entrant */
    size_t entrant_count;
    size_t failed_count;
    size_t passes;     /* of admit_best_of_each_subspace */
    double round_s;    /* of the entrants so far */
    double laggards_s; /* for the few rounds of those that are far behind, who are not in round_s */
    double recheck_s;  /* kept for after the play-off */
    double aim_at_s;
    struct deadline deadline;
    struct error *error;
    double wasted_s;  /* on checking those that failed */
    bool out_of_time; /* to check anyone else */
    bool faulted;     /* `error` is set */
};

/* Admits candidates in order of need, as far as the time goes. */
bool entry_selection_run(struct finals *finals);

/* Takes note of a verdict on a finalist. One that was only cut short says nothing against it. */
bool entry_selection_has_passed(struct finals *finals, struct finalist *finalist,
                                const struct verdict *verdict);

struct batch entry_selection_batch(const struct finals *finals, double call_us);
