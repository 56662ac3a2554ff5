#include "tuner/search/budget_split.h"

#include <math.h>

enum {
    HANDFUL = 8,            /* a space this small is tried whole */
    FAIR_HEARING = 6,       /* trials before a kernel is judged by its times */
    LEAST_PATIENCE = 15,    /* trials without a gain before any kernel is given up */
    PATIENCE_PER_KNOB = 30, /* more, for the leader */
};

static const double least_promise = 0.02;
static const double unheard_promise = 0.5;
/* The log of what further tuning may still gain, times the square root of the trials so far: a
 * factor of 1.9 after 10 trials, and 1.2 after 100. */
static const double headroom = 2;
/* With an allowance of INFINITY, the points that a sweep may still take on. */
static const double longest_sweep = 1e5;

static double leading_us(const struct stake *stakes, size_t count)
{
    double best_us = INFINITY;
    for (size_t i = 0; i < count; i++)
        best_us = fmin(best_us, stakes[i].trail->best_us);
    return best_us;
}

/* 1 for the leader, and less the harder it is for a kernel to catch up. */
static double promise_of(const struct stake *stake, double leader_us)
{
    double trials = (double)stake->ledger.trials;
    if (stake->size <= HANDFUL || stake->trail->best_us <= leader_us)
        return 1;
    double gaps = log(stake->trail->best_us / leader_us) * sqrt(trials + 1) / headroom;
    return fmax(exp(-0.5 * gaps * gaps), trials < FAIR_HEARING ? unheard_promise : least_promise);
}

static bool has_settled(const struct stake *stake, double leader_us)
{
    const struct space *space = stake->trail->space;
    double knobs = 0;
    for (size_t axis = 0; axis < space->axis_count; axis++)
        knobs += space->axes[axis].count > 1;
    double patience = fmax(PATIENCE_PER_KNOB * knobs, (double)stake->ledger.trials / 2);
    patience = LEAST_PATIENCE + promise_of(stake, leader_us) * patience;
    return isfinite(leader_us) && (double)stake->ledger.stale_trials >= patience;
}

/* The mean cost of a trial with its build, over all kernels; 0 if none is known. */
static double usual_cost_s(const struct stake *stakes, size_t count)
{
    double spent_s = 0;
    double trials = 0;
    for (size_t i = 0; i < count; i++) {
        spent_s += ledger_spent_s(&stakes[i].ledger);
        trials += (double)stakes[i].ledger.timed_trials;
    }
    return trials > 0 ? spent_s / trials : 0;
}

/* In trials of the usual cost. A skipped trial takes no time, yet counts for a little. */
static double used_by(const struct stake *stake, double usual_s)
{
    const struct trail *trail = stake->trail;
    double turns = (double)trail->proposed.count;
    if (usual_s <= 0)
        return turns;
    return fmax(ledger_spent_s(&stake->ledger) / usual_s + (double)trail->open_count, turns / 4);
}

size_t share_next(const struct stake *stakes, size_t count, struct allowance left, bool may_settle)
{
    double leader_us = leading_us(stakes, count);
    double usual_s = usual_cost_s(stakes, count);
    if (left.trials * usual_s <= left.time_s || isinf(left.time_s))
        usual_s = 0; /* the trials run out first, so they are what is shared */
    size_t chosen = count;
    double least = INFINITY;
    for (size_t i = 0; i < count; i++) {
        const struct stake *stake = &stakes[i];
        if (stake->trail->spent || (may_settle && has_settled(stake, leader_us)))
            continue;
        double used = (used_by(stake, usual_s) + 1) / promise_of(stake, leader_us);
        if (chosen == count || used < least) {
            chosen = i;
            least = used;
        }
    }
    return chosen;
}

static double build_count_of(const struct space *space)
{
    double builds = 1;
    for (size_t axis = 0; axis < space->axis_count; axis++)
        if (!space->axes[axis].runtime)
            builds *= (double)space->axes[axis].count;
    return builds;
}

bool share_covers_all(const struct stake *stakes, size_t count, double left_s)
{
    double all_points = 0;
    double needed_s = 0;
    for (size_t i = 0; i < count; i++) {
        const struct trail *trail = stakes[i].trail;
        const struct ledger *ledger = &stakes[i].ledger;
        if (trail->spent)
            continue;
        double points = fmax(stakes[i].size - (double)trail->proposed.count, 0);
        double builds = build_count_of(trail->space) - (double)ledger->builds.count;
        needed_s += points * ledger_trial_s(ledger) + fmin(points, builds) * ledger_build_s(ledger);
        all_points += points;
    }
    return isfinite(left_s) && needed_s > 0 ? needed_s <= left_s : all_points <= longest_sweep;
}
