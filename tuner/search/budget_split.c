#include "tuner/search/budget_split.h"

#include <math.h>

enum {
    SMALL_SPACE = 8,        /* a space this small is tried whole */
    TRIALS_TO_JUDGE = 6,    /* trials before a kernel is judged by its times */
    LEAST_PATIENCE = 15,    /* trials without a gain before any kernel is given up */
    PATIENCE_PER_KNOB = 30, /* more, for the leader */
};

static const double least_promise = 0.02;
static const double unjudged_promise = 0.5;
/* The log of what further tuning may still gain, times the square root of the trials so far: a
 * factor of 1.9 after 10 trials, and 1.2 after 100. */
static const double headroom = 2;
/* With an allowance of INFINITY, the points that a sweep may still take on. */
static const double longest_sweep = 1e5;

static double leading_us(const struct subspace_budget *budgets, size_t count)
{
    double best_us = INFINITY;
    for (size_t i = 0; i < count; i++)
        best_us = fmin(best_us, budgets[i].history->best_us);
    return best_us;
}

/* 1 for the leader, and less the harder it is for a kernel to catch up. */
static double promise_of(const struct subspace_budget *budget, double leader_us)
{
    double trials = (double)budget->costs.trials;
    if (budget->size <= SMALL_SPACE || budget->history->best_us <= leader_us)
        return 1;
    double gaps = log(budget->history->best_us / leader_us) * sqrt(trials + 1) / headroom;
    return fmax(exp(-0.5 * gaps * gaps),
                trials < TRIALS_TO_JUDGE ? unjudged_promise : least_promise);
}

static bool has_settled(const struct subspace_budget *budget, double leader_us)
{
    const struct space *space = budget->history->space;
    double knobs = 0;
    for (size_t axis = 0; axis < space->axis_count; axis++)
        knobs += space->axes[axis].count > 1;
    double patience = fmax(PATIENCE_PER_KNOB * knobs, (double)budget->costs.trials / 2);
    patience = LEAST_PATIENCE + promise_of(budget, leader_us) * patience;
    return isfinite(leader_us) && (double)budget->costs.stale_trials >= patience;
}

/* The mean cost of a trial with its build, over all kernels; 0 if none is known. */
static double usual_cost_s(const struct subspace_budget *budgets, size_t count)
{
    double spent_s = 0;
    double trials = 0;
    for (size_t i = 0; i < count; i++) {
        spent_s += cost_stats_spent_s(&budgets[i].costs);
        trials += (double)budgets[i].costs.timed_trials;
    }
    return trials > 0 ? spent_s / trials : 0;
}

/* In trials of the usual cost. A skipped trial takes no time, yet counts for a little. */
static double used_by(const struct subspace_budget *budget, double usual_s)
{
    const struct subspace_history *history = budget->history;
    double turns = (double)history->proposed.count;
    if (usual_s <= 0)
        return turns;
    return fmax(cost_stats_spent_s(&budget->costs) / usual_s + (double)history->open_count,
                turns / 4);
}

size_t budget_split_next(const struct subspace_budget *budgets, size_t count, struct allowance left,
                         bool may_settle)
{
    double leader_us = leading_us(budgets, count);
    double usual_s = usual_cost_s(budgets, count);
    if (left.trials * usual_s <= left.time_s || isinf(left.time_s))
        usual_s = 0; /* the trials run out first, so they are what is shared */
    size_t chosen = count;
    double least = INFINITY;
    for (size_t i = 0; i < count; i++) {
        const struct subspace_budget *budget = &budgets[i];
        if (budget->history->spent || (may_settle && has_settled(budget, leader_us)))
            continue;
        double used = (used_by(budget, usual_s) + 1) / promise_of(budget, leader_us);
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

bool budget_split_covers_all(const struct subspace_budget *budgets, size_t count, double left_s)
{
    double all_points = 0;
    double needed_s = 0;
    for (size_t i = 0; i < count; i++) {
        const struct subspace_history *history = budgets[i].history;
        const struct cost_stats *costs = &budgets[i].costs;
        if (history->spent)
            continue;
        double points = fmax(budgets[i].size - (double)history->proposed.count, 0);
        double builds = build_count_of(history->space) - (double)costs->builds.count;
        needed_s +=
            points * cost_stats_trial_s(costs) + fmin(points, builds) * cost_stats_build_s(costs);
        all_points += points;
    }
    return isfinite(left_s) && needed_s > 0 ? needed_s <= left_s : all_points <= longest_sweep;
}
