/* What one kernel's trials have cost and gained so far. */
#pragma once

#include "tuner/search/strategy.h"

/* It starts zeroed. */
struct cost_stats {
    size_t trials;
    struct point_set builds; /* of the reported trials */
    double trial_total_s;
    size_t timed_trials;
    double build_total_s;
    size_t timed_builds;
    double new_builds_s; /* compiling, and the first trial of each build */
    double gained_us;    /* the best time at the last real gain; 0 before the first */
    size_t stale_trials; /* since that gain */
};

/* Takes in the history's new reports. */
bool cost_stats_update(struct cost_stats *costs, const struct subspace_history *history,
                       struct error *error);
void cost_stats_free(struct cost_stats *costs);

/* The mean cost of a trial and of a build, or 0 until one is known. */
double cost_stats_trial_s(const struct cost_stats *costs);
double cost_stats_build_s(const struct cost_stats *costs);

double cost_stats_spent_s(const struct cost_stats *costs);
