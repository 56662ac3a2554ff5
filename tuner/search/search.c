#include "tuner/search/search.h"

#include <math.h>
#include <stdlib.h>

#include "tuner/base/arena.h"
#include "tuner/search/prior.h"

/* After this many draws in a row of points already proposed, the space is nearly spent. */
enum { MAX_REPEATED_DRAWS = 200 };

/* A smaller gain is not one that a play-off could confirm. */
static const double real_gain = 0.01;
/* A search that is less like this one, as on another device, does not say which kernel lags. */
static const double least_likeness_for_lag = 0.3;

struct search *search_create(const struct search_options *options,
                             const struct search_space *spaces, size_t count, struct error *error)
{
    struct search *search = calloc(1, sizeof *search + count * sizeof(struct subspace_history));
    if (!allocated(search, error))
        return NULL;
    search->options = *options;
    search->rng = (struct rng){options->seed};
    search->histories = (struct subspace_history *)(search + 1);
    search->subspace_count = count;
    for (size_t i = 0; i < count; i++) {
        struct subspace_history *history = &search->histories[i];
        history->space = spaces[i].space;
        history->best_us = INFINITY;
        history->has_default = spaces[i].default_point != NULL;
        if (history->has_default)
            history->default_point = *spaces[i].default_point;
    }
    return search;
}

void search_free(struct search *search)
{
    if (!search)
        return;
    if (search->state)
        search->options.strategy->free_state(search);
    for (size_t i = 0; i < search->subspace_count; i++) {
        free(search->histories[i].hints);
        free(search->histories[i].prior_rows);
        free(search->histories[i].open);
        free(search->histories[i].reports);
        point_set_free(&search->histories[i].proposed);
        point_set_free(&search->histories[i].builds);
    }
    free(search);
}

bool search_hint(struct search *search, const struct proposal *hint, struct error *error)
{
    struct subspace_history *history = &search->histories[hint->subspace];
    return array_append(&history->hints, &history->hint_count, hint->point, error);
}

static int by_subspace(const void *a, const void *b)
{
    size_t x = ((const struct proposal *)a)->subspace, y = ((const struct proposal *)b)->subspace;
    return (x > y) - (x < y);
}

bool search_learn_from(struct search *search, struct proposal *trials, size_t count,
                       double likeness, struct error *error)
{
    double leader_us = INFINITY;
    for (size_t i = 0; i < count; i++)
        leader_us = fmin(leader_us, trials[i].time_us);
    if (isinf(leader_us))
        return true;
    qsort(trials, count, sizeof *trials, by_subspace);
    for (size_t first = 0, end = 0; first < count; first = end) {
        struct subspace_history *history = &search->histories[trials[first].subspace];
        while (end < count && trials[end].subspace == trials[first].subspace)
            end++;
        if (!prior_add_rows(history, trials + first, end - first, likeness, error))
            return false;
        double lag = trials[first].time_us / leader_us;
        if (likeness >= least_likeness_for_lag &&
            (history->earlier_lag == 0 || lag < history->earlier_lag))
            history->earlier_lag = lag;
    }
    return true;
}

static enum search_step choose(struct search *search, struct allowance left,
                               struct proposal *proposal, struct error *error)
{
    for (size_t i = 0; i < search->subspace_count; i++) {
        const struct subspace_history *history = &search->histories[i];
        if (history->has_default && !point_set_has(&history->proposed, &history->default_point)) {
            *proposal = (struct proposal){i, .point = history->default_point};
            return SEARCH_PROPOSED;
        }
    }
    const struct strategy *strategy = search->options.strategy;
    return strategy->defaults_only ? SEARCH_DONE : strategy->propose(search, left, proposal, error);
}

enum search_step search_propose(struct search *search, struct allowance left,
                                struct proposal *proposal, struct error *error)
{
    *proposal = (struct proposal){0};
    enum search_step step = choose(search, left, proposal, error);
    if (step != SEARCH_PROPOSED)
        return step;
    struct subspace_history *history = &search->histories[proposal->subspace];
    bool noted = point_set_add(&history->proposed, &proposal->point, error) &&
                 array_append(&history->open, &history->open_count, proposal->point, error);
    return noted ? SEARCH_PROPOSED : SEARCH_FAILED;
}

static void add_cost(struct cost *cost, double seconds)
{
    cost->total_s += seconds;
    if (seconds > 0)
        cost->mean_s = cost->total_s / (double)++cost->count;
}

static bool note_cost_and_gain(struct subspace_history *history, const struct proposal *report,
                               struct error *error)
{
    struct point build = space_build_of(history->space, &report->point);
    add_cost(&history->trial_cost, report->trial_s);
    add_cost(&history->build_cost, report->build_s);
    history->new_builds_s += report->build_s;
    if (!point_set_has(&history->builds, &build))
        history->new_builds_s += report->trial_s;
    history->stale_trials++;
    if (isfinite(report->time_us) &&
        (history->gained_us == 0 || report->time_us < history->gained_us * (1 - real_gain))) {
        history->gained_us = report->time_us;
        history->stale_trials = 0;
    }
    return point_set_add(&history->builds, &build, error);
}

bool search_report(struct search *search, const struct proposal *report, struct error *error)
{
    struct subspace_history *history = &search->histories[report->subspace];
    if (!array_append(&history->reports, &history->report_count, *report, error))
        return false;
    history->best_us = fmin(history->best_us, report->time_us);
    for (size_t i = 0; i < history->open_count; i++)
        if (point_equal(&history->open[i], &report->point))
            history->open[i] = history->open[--history->open_count];
    return note_cost_and_gain(history, report, error) &&
           point_set_add(&history->proposed, &report->point, error);
}

bool subspace_history_walk(struct subspace_history *history, struct point *point)
{
    /* The cursor stays on the point returned, as the caller may not propose it. */
    if (!history->walking)
        history->spent = space_first(history->space, &history->cursor) != WALK_FOUND;
    history->walking = true;
    while (!history->spent && point_set_has(&history->proposed, &history->cursor))
        history->spent = space_next(history->space, &history->cursor) != WALK_FOUND;
    *point = history->cursor;
    return !history->spent;
}

bool subspace_history_draw(struct subspace_history *history, struct rng *rng, struct point *point)
{
    for (int i = 0; i < MAX_REPEATED_DRAWS && !history->walking; i++) {
        if (time_limit_passed(&history->space->limit) || !space_sample(history->space, rng, point))
            break;
        if (!point_set_has(&history->proposed, point))
            return true;
    }
    return subspace_history_walk(history, point);
}
