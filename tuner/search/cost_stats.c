#include "tuner/search/cost_stats.h"

#include <math.h>

/* A smaller gain is not one that a play-off could confirm. */
static const double real_gain = 0.01;

static void note_gain(struct cost_stats *costs, double time_us)
{
    costs->stale_trials++;
    if (isfinite(time_us) &&
        (costs->gained_us == 0 || time_us < costs->gained_us * (1 - real_gain))) {
        costs->gained_us = time_us;
        costs->stale_trials = 0;
    }
}

bool cost_stats_update(struct cost_stats *costs, const struct subspace_history *history,
                       struct error *error)
{
    for (; costs->trials < history->report_count; costs->trials++) {
        const struct proposal *seen = &history->reports[costs->trials];
        struct point build = space_build_of(history->space, &seen->point);
        size_t known_builds = costs->builds.count;
        if (!point_set_add(&costs->builds, &build, error))
            return false;
        costs->new_builds_s += seen->build_s;
        if (costs->builds.count > known_builds)
            costs->new_builds_s += seen->trial_s;
        costs->trial_total_s += seen->trial_s;
        costs->timed_trials += seen->trial_s > 0;
        costs->build_total_s += seen->build_s;
        costs->timed_builds += seen->build_s > 0;
        note_gain(costs, seen->time_us);
    }
    return true;
}

void cost_stats_free(struct cost_stats *costs)
{
    point_set_free(&costs->builds);
}

double cost_stats_trial_s(const struct cost_stats *costs)
{
    return costs->timed_trials ? costs->trial_total_s / (double)costs->timed_trials : 0;
}

double cost_stats_build_s(const struct cost_stats *costs)
{
    return costs->timed_builds ? costs->build_total_s / (double)costs->timed_builds : 0;
}

double cost_stats_spent_s(const struct cost_stats *costs)
{
    return costs->trial_total_s + costs->build_total_s;
}
