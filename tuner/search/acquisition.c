#include "tuner/search/acquisition.h"

#include <math.h>

/* Only a few points are looked up in the build cache, as each takes some 20 us. */
enum { CACHE_LOOKUPS = 8 };

/* Gain per second alone would spend nearly all the time on run-time knobs, as a build may cost as
 * much as 80 trials. So new builds are owed this share of it. */
static const double owed_share = 0.6;
/* They are not if the best of them promises less than this share of the best gain. */
static const double negligible_gain = 1e-6;

/* The best points with a build that is in use, and without. */
struct shortlist {
    const struct scored_point *in_use;
    const struct scored_point *unused[CACHE_LOOKUPS];
    size_t unused_count;
};

static const struct scored_point *better(const struct scored_point *a, const struct scored_point *b)
{
    return !a || (b && b->gain > a->gain) ? b : a;
}

static bool build_in_use(const struct acquisition_context *context, const struct point *point)
{
    const struct subspace_history *history = &context->search->histories[context->subspace];
    struct point build = space_build_of(history->space, point);
    if (point_set_has(&context->costs->builds, &build))
        return true;
    for (size_t i = 0; i < history->open_count; i++) {
        size_t axis = 0;
        while (axis < history->space->axis_count &&
               (history->open[i].at[axis] == point->at[axis] || history->space->axes[axis].runtime))
            axis++;
        if (axis == history->space->axis_count)
            return true;
    }
    return false;
}

static void consider(struct shortlist *list, const struct scored_point *scored,
                     const struct acquisition_context *context)
{
    size_t place = list->unused_count;
    while (place > 0 && scored->gain > list->unused[place - 1]->gain)
        place--;
    if (place == CACHE_LOOKUPS && better(list->in_use, scored) != scored)
        return;
    if (build_in_use(context, &scored->point)) {
        list->in_use = better(list->in_use, scored);
    } else if (place < CACHE_LOOKUPS) {
        list->unused_count += list->unused_count < CACHE_LOOKUPS;
        for (size_t i = list->unused_count - 1; i > place; i--)
            list->unused[i] = list->unused[i - 1];
        list->unused[place] = scored;
    }
}

static bool is_cached(const struct acquisition_context *context, const struct point *point)
{
    const struct search_options *options = &context->search->options;
    return options->is_built(options->context,
                             &(struct proposal){context->subspace, .point = *point});
}

static const struct scored_point *best_cached(const struct shortlist *list,
                                              const struct acquisition_context *context)
{
    for (size_t i = 0; i < list->unused_count; i++)
        if (is_cached(context, &list->unused[i]->point))
            return list->unused[i];
    return NULL;
}

static const struct scored_point *best_for_its_cost(const struct pool *pool,
                                                    const struct acquisition_context *context)
{
    const struct cost_stats *costs = context->costs;
    struct shortlist list = {0};
    for (size_t i = 0; i < pool->count; i++)
        consider(&list, &pool->points[i], context);
    const struct scored_point *cached = best_cached(&list, context);
    const struct scored_point *cheap = better(list.in_use, cached);
    const struct scored_point *costly = list.unused[0];
    if (!cheap || !costly || costly == cached)
        return better(cheap, costly);

    double cheap_s = cost_stats_trial_s(costs);
    double costly_s = cheap_s + cost_stats_build_s(costs);
    if (costly_s > context->left_s)
        return cheap;
    bool owed = costs->new_builds_s < owed_share * cost_stats_spent_s(costs);
    if (owed && costly->gain > negligible_gain * cheap->gain)
        cheap = cached;
    return !cheap || costly->gain * cheap_s > cheap->gain * costly_s ? costly : cheap;
}

const struct scored_point *acquisition_choose(const struct pool *pool,
                                              const struct acquisition_context *context)
{
    if (isfinite(context->left_s) && context->search->options.is_built &&
        cost_stats_build_s(context->costs) > 0)
        return best_for_its_cost(pool, context);
    const struct scored_point *best = NULL;
    for (size_t i = 0; i < pool->count; i++)
        best = better(best, &pool->points[i]);
    return best;
}
