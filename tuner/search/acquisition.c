#include "tuner/search/acquisition.h"

#include <math.h>

/* Each question to the build cache takes some 20 us. */
enum { CACHE_QUESTIONS = 8 };

/* Gain per second alone would spend nearly all the time on run-time knobs, as a build may cost as
 * much as 80 trials. So new builds are owed this share of it, */
static const double owed_share = 0.6;
/* unless the best of them promises less than this share of the best gain. */
static const double worthless = 1e-6;

/* The best prospects with a build that is in use, and without. */
struct shortlist {
    const struct scored_point *in_use;
    const struct scored_point *unused[CACHE_QUESTIONS];
    size_t unused_count;
};

static const struct scored_point *better(const struct scored_point *a, const struct scored_point *b)
{
    return !a || (b && b->gain > a->gain) ? b : a;
}

static bool build_in_use(const struct acquisition_context *acquisition_context,
                         const struct point *point)
{
    const struct subspace_history *subspace_history =
        &acquisition_context->search->trails[acquisition_context->entry];
    struct point build = space_build_of(subspace_history->space, point);
    if (point_set_has(&acquisition_context->cost_stats->builds, &build))
        return true;
    for (size_t i = 0; i < subspace_history->open_count; i++) {
        size_t axis = 0;
        while (axis < subspace_history->space->axis_count &&
               (subspace_history->open[i].at[axis] == point->at[axis] ||
                subspace_history->space->axes[axis].runtime))
            axis++;
        if (axis == subspace_history->space->axis_count)
            return true;
    }
    return false;
}

static void consider(struct shortlist *list, const struct scored_point *scored_point,
                     const struct acquisition_context *acquisition_context)
{
    size_t place = list->unused_count;
    while (place > 0 && scored_point->gain > list->unused[place - 1]->gain)
        place--;
    if (place == CACHE_QUESTIONS && better(list->in_use, scored_point) != scored_point)
        return;
    if (build_in_use(acquisition_context, &scored_point->point)) {
        list->in_use = better(list->in_use, scored_point);
    } else if (place < CACHE_QUESTIONS) {
        list->unused_count += list->unused_count < CACHE_QUESTIONS;
        for (size_t i = list->unused_count - 1; i > place; i--)
            list->unused[i] = list->unused[i - 1];
        list->unused[place] = scored_point;
    }
}

static bool is_cached(const struct acquisition_context *acquisition_context,
                      const struct point *point)
{
    const struct search_options *options = &acquisition_context->search->options;
    return options->is_built(options->context,
                             &(struct proposal){acquisition_context->entry, *point});
}

static const struct scored_point *best_cached(const struct shortlist *list,
                                              const struct acquisition_context *acquisition_context)
{
    for (size_t i = 0; i < list->unused_count; i++)
        if (is_cached(acquisition_context, &list->unused[i]->point))
            return list->unused[i];
    return NULL;
}

static const struct scored_point *best_buy(const struct pool *pool,
                                           const struct acquisition_context *acquisition_context)
{
    const struct cost_stats *cost_stats = acquisition_context->cost_stats;
    struct shortlist list = {0};
    for (size_t i = 0; i < pool->count; i++)
        consider(&list, &pool->prospects[i], acquisition_context);
    const struct scored_point *cached = best_cached(&list, acquisition_context);
    const struct scored_point *cheap = better(list.in_use, cached);
    const struct scored_point *dear = list.unused[0];
    if (!cheap || !dear || dear == cached)
        return better(cheap, dear);

    double cheap_s = cost_stats_trial_s(cost_stats);
    double dear_s = cheap_s + cost_stats_build_s(cost_stats);
    if (dear_s > acquisition_context->left_s)
        return cheap;
    bool owed = cost_stats->new_builds_s < owed_share * cost_stats_spent_s(cost_stats);
    if (owed && dear->gain > worthless * cheap->gain)
        cheap = cached;
    return !cheap || dear->gain * cheap_s > cheap->gain * dear_s ? dear : cheap;
}

const struct scored_point *acquisition_choose(const struct pool *pool,
                                              const struct acquisition_context *acquisition_context)
{
    if (isfinite(acquisition_context->left_s) && acquisition_context->search->options.is_built &&
        cost_stats_build_s(acquisition_context->cost_stats) > 0)
        return best_buy(pool, acquisition_context);
    const struct scored_point *best = NULL;
    for (size_t i = 0; i < pool->count; i++)
        best = better(best, &pool->prospects[i]);
    return best;
}
