#include "tuner/search/cost_stats.h"

#include <math.h>

/* A smaller gain is not one that a play-off could confirm. */
static const double real_gain = 0.01;

static void note_gain(struct cost_stats *cost_stats, double time_us)
{
    cost_stats->stale_trials++;
    if (isfinite(time_us) &&
        (cost_stats->mark_us == 0 || time_us < cost_stats->mark_us * (1 - real_gain))) {
        cost_stats->mark_us = time_us;
        cost_stats->stale_trials = 0;
    }
}

bool cost_stats_update(struct cost_stats *cost_stats,
                       const struct subspace_history *subspace_history, struct error *error)
{
    for (; cost_stats->trials < subspace_history->observation_count; cost_stats->trials++) {
        const struct observation *seen = &subspace_history->observations[cost_stats->trials];
        struct point build = space_build_of(subspace_history->space, &seen->point);
        size_t known_builds = cost_stats->builds.count;
        if (!point_set_add(&cost_stats->builds, &build, error))
            return false;
        cost_stats->new_builds_s += seen->build_s;
        if (cost_stats->builds.count > known_builds)
            cost_stats->new_builds_s += seen->trial_s;
        cost_stats->trial_total_s += seen->trial_s;
        cost_stats->timed_trials += seen->trial_s > 0;
        cost_stats->build_total_s += seen->build_s;
        cost_stats->timed_builds += seen->build_s > 0;
        note_gain(cost_stats, seen->time_us);
    }
    return true;
}

void cost_stats_free(struct cost_stats *cost_stats)
{
    point_set_free(&cost_stats->builds);
}

double cost_stats_trial_s(const struct cost_stats *cost_stats)
{
    return cost_stats->timed_trials ? cost_stats->trial_total_s / (double)cost_stats->timed_trials
                                    : 0;
}

double cost_stats_build_s(const struct cost_stats *cost_stats)
{
    return cost_stats->timed_builds ? cost_stats->build_total_s / (double)cost_stats->timed_builds
                                    : 0;
}

double cost_stats_spent_s(const struct cost_stats *cost_stats)
{
    return cost_stats->trial_total_s + cost_stats->build_total_s;
}
