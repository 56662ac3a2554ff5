/* What one kernel's trials have cost and gained so far. */
#pragma once

#include "tuner/search/strategy.h"

/* Starts zeroed. */
struct ledger {
    size_t trials;
    struct point_set builds; /* of the reported trials */
    double trial_total_s;
    size_t timed_trials;
    double build_total_s;
    size_t timed_builds;
    double new_builds_s; /* compiling, and the first trial of each build */
    double mark_us;      /* the best time at the last real gain; 0 before the first */
    size_t stale_trials; /* since that gain */
};

/* Takes in the trail's new observations. */
bool ledger_update(struct ledger *ledger, const struct trail *trail, struct error *error);
void ledger_free(struct ledger *ledger);

/* The mean cost of a trial and of a build, or 0 until one is known. */
double ledger_trial_s(const struct ledger *ledger);
double ledger_build_s(const struct ledger *ledger);

double ledger_spent_s(const struct ledger *ledger);
