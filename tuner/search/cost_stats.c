#include "tuner/search/cost_stats.h"

#include <math.h>

/* A smaller gain is not one that a play-off could confirm. */
static const double real_gain = 0.01;

static void note_gain(struct ledger *ledger, double time_us)
{
    ledger->stale_trials++;
    if (isfinite(time_us) &&
        (ledger->mark_us == 0 || time_us < ledger->mark_us * (1 - real_gain))) {
        ledger->mark_us = time_us;
        ledger->stale_trials = 0;
    }
}

bool ledger_update(struct ledger *ledger, const struct trail *trail, struct error *error)
{
    for (; ledger->trials < trail->observation_count; ledger->trials++) {
        const struct observation *seen = &trail->observations[ledger->trials];
        struct point build = space_build_of(trail->space, &seen->point);
        size_t known_builds = ledger->builds.count;
        if (!point_set_add(&ledger->builds, &build, error))
            return false;
        ledger->new_builds_s += seen->build_s;
        if (ledger->builds.count > known_builds)
            ledger->new_builds_s += seen->trial_s;
        ledger->trial_total_s += seen->trial_s;
        ledger->timed_trials += seen->trial_s > 0;
        ledger->build_total_s += seen->build_s;
        ledger->timed_builds += seen->build_s > 0;
        note_gain(ledger, seen->time_us);
    }
    return true;
}

void ledger_free(struct ledger *ledger)
{
    point_set_free(&ledger->builds);
}

double ledger_trial_s(const struct ledger *ledger)
{
    return ledger->timed_trials ? ledger->trial_total_s / (double)ledger->timed_trials : 0;
}

double ledger_build_s(const struct ledger *ledger)
{
    return ledger->timed_builds ? ledger->build_total_s / (double)ledger->timed_builds : 0;
}

double ledger_spent_s(const struct ledger *ledger)
{
    return ledger->trial_total_s + ledger->build_total_s;
}
