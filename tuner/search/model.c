#include "tuner/search/model.h"

#include <math.h>
#include <stdlib.h>

#include "tuner/search/bounded_space.h"
#include "tuner/search/learner.h"

const struct model_settings model_defaults = {
    .opening = 4,
    .position_length = 7,
    .power_length = 10,
    .noise = 0.03,
    .tied_share = 0.5,
    .exploration = 1.5,
    .power_prior = 0.5,
    .prior_belief = 0.5,
    .prior_doubt = 0.08,
    .prior_noise = 0.05,
    .prior_tied_share = 0.2,
};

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
/* A kernel that was behind by this factor in every like search, and is now, gets no more builds. */
static const double far_behind = 1.3;
/* With no limit on the time, a sweep may still take on this many points. */
static const double longest_sweep = 1e5;

static double leading_us(const struct search *search)
{
    double best_us = INFINITY;
    for (size_t i = 0; i < search->subspace_count; i++)
        best_us = fmin(best_us, search->histories[i].best_us);
    return best_us;
}

/* A kernel's promise is 1 if it leads, and less the harder it is for it to catch up. */
static double promise_of(const struct subspace_history *history, double leader_us)
{
    double trials = (double)history->report_count;
    if (history->size <= SMALL_SPACE || history->best_us <= leader_us)
        return 1;
    double gaps = log(history->best_us / leader_us) * sqrt(trials + 1) / headroom;
    return fmax(exp(-0.5 * gaps * gaps),
                trials < TRIALS_TO_JUDGE ? unjudged_promise : least_promise);
}

/* Its default config has been proposed by now. If that turns out well, the kernel has its chance.
 */
static bool is_written_off(const struct subspace_history *history, double leader_us)
{
    return history->earlier_lag > far_behind && isfinite(leader_us) &&
           history->best_us > far_behind * leader_us;
}

static bool has_settled(const struct subspace_history *history, double leader_us)
{
    if (is_written_off(history, leader_us))
        return true;
    const struct space *space = history->space;
    double knobs = 0;
    for (size_t axis = 0; axis < space->axis_count; axis++)
        knobs += space->axes[axis].count > 1;
    double patience = fmax(PATIENCE_PER_KNOB * knobs, (double)history->report_count / 2);
    patience = LEAST_PATIENCE + promise_of(history, leader_us) * patience;
    return isfinite(leader_us) && (double)history->stale_trials >= patience;
}

/* The mean cost of a trial with its build, over all kernels; 0 if none is known. */
static double usual_cost_s(const struct search *search)
{
    double spent_s = 0;
    double trials = 0;
    for (size_t i = 0; i < search->subspace_count; i++) {
        spent_s += subspace_history_spent_s(&search->histories[i]);
        trials += (double)search->histories[i].trial_cost.count;
    }
    return trials > 0 ? spent_s / trials : 0;
}

/* What a kernel has used, in trials of the usual cost. A skipped trial counts for a little. */
static double used_by(const struct subspace_history *history, double usual_s)
{
    double turns = (double)history->proposed.count;
    if (usual_s <= 0)
        return turns;
    return fmax(subspace_history_spent_s(history) / usual_s + (double)history->open_count,
                turns / 4);
}

/* The kernel that is furthest behind its share, among those with points left and, if `may_settle`,
 * with something to gain. It is SIZE_MAX if there is none. */
static size_t whose_turn(const struct search *search, struct allowance left, bool may_settle)
{
    double leader_us = leading_us(search);
    double usual_s = usual_cost_s(search);
    if (left.trials * usual_s <= left.time_s || isinf(left.time_s))
        usual_s = 0; /* the trials run out first, so they are what is shared */
    size_t chosen = SIZE_MAX;
    double least = INFINITY;
    for (size_t i = 0; i < search->subspace_count; i++) {
        const struct subspace_history *history = &search->histories[i];
        if (history->spent || (may_settle && has_settled(history, leader_us)))
            continue;
        double used = (used_by(history, usual_s) + 1) / promise_of(history, leader_us);
        if (chosen == SIZE_MAX || used < least) {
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

/* Whether the time left is enough for every point that has not been proposed. */
static bool covers_all(const struct search *search, double left_s)
{
    double all_points = 0;
    double needed_s = 0;
    for (size_t i = 0; i < search->subspace_count; i++) {
        const struct subspace_history *history = &search->histories[i];
        if (history->spent)
            continue;
        double points = fmax(history->size - (double)history->proposed.count, 0);
        double builds = build_count_of(history->space) - (double)history->builds.count;
        needed_s +=
            points * history->trial_cost.mean_s + fmin(points, builds) * history->build_cost.mean_s;
        all_points += points;
    }
    return isfinite(left_s) && needed_s > 0 ? needed_s <= left_s : all_points <= longest_sweep;
}

/* Every kernel's likeliest hint comes before any kernel's second. */
static bool next_hint(const struct search *search, struct proposal *proposal)
{
    size_t earliest = SIZE_MAX;
    for (size_t subspace = 0; subspace < search->subspace_count; subspace++) {
        const struct subspace_history *history = &search->histories[subspace];
        if (is_written_off(history, leading_us(search)))
            continue;
        for (size_t i = 0; i < history->hint_count && i < earliest; i++) {
            if (point_set_has(&history->proposed, &history->hints[i]))
                continue;
            *proposal = (struct proposal){subspace, .point = history->hints[i]};
            earliest = i;
        }
    }
    return earliest < SIZE_MAX;
}

/* The search's state is a learner for each kernel, which is made on that kernel's first turn. */
static enum search_step take_turn(struct search *search, double left_s, struct proposal *proposal,
                                  struct error *error)
{
    struct subspace_history *history = &search->histories[proposal->subspace];
    if (!search->state)
        search->state = allocated(calloc(search->subspace_count, sizeof(struct learner *)), error);
    if (!search->state)
        return SEARCH_FAILED;
    struct learner **learner = (struct learner **)search->state + proposal->subspace;
    if (!*learner) {
        history->size = bounded_space_count(history->space, &search->rng);
        *learner = learner_create(search, proposal->subspace, error);
    }
    return *learner ? learner_propose(*learner, left_s, &proposal->point, error) : SEARCH_FAILED;
}

void model_free(struct search *search)
{
    struct learner **learners = search->state;
    for (size_t i = 0; i < search->subspace_count; i++)
        learner_free(learners[i]);
    free(learners);
}

/* A report that is still to come may unsettle a kernel, but cannot add a point. */
static enum search_step wait_or_end(const struct search *search)
{
    bool open = false;
    bool points_left = false;
    for (size_t i = 0; i < search->subspace_count; i++) {
        open |= search->histories[i].open_count > 0;
        points_left |= !search->histories[i].spent;
    }
    return open && points_left ? SEARCH_WAITING : SEARCH_DONE;
}

static enum search_step propose(struct search *search, struct allowance left, bool sweeps,
                                struct proposal *proposal, struct error *error)
{
    if (next_hint(search, proposal))
        return SEARCH_PROPOSED;
    enum search_step step = SEARCH_DONE;
    while (step == SEARCH_DONE) {
        size_t subspace = whose_turn(search, left, isinf(left.trials));
        if (subspace == SIZE_MAX && sweeps && covers_all(search, left.time_s))
            subspace = whose_turn(search, left, false);
        if (subspace == SIZE_MAX)
            return wait_or_end(search);
        proposal->subspace = subspace;
        step = take_turn(search, left.time_s, proposal, error);
    }
    return step;
}

enum search_step model_propose(struct search *search, struct allowance left,
                               struct proposal *proposal, struct error *error)
{
    return propose(search, left, false, proposal, error);
}

enum search_step model_or_sweep(struct search *search, struct allowance left,
                                struct proposal *proposal, struct error *error)
{
    return propose(search, left, true, proposal, error);
}
