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
    const struct prospect *in_use;
    const struct prospect *unused[CACHE_QUESTIONS];
    size_t unused_count;
};

static const struct prospect *better(const struct prospect *a, const struct prospect *b)
{
    return !a || (b && b->gain > a->gain) ? b : a;
}

static bool build_in_use(const struct purchase *purchase, const struct point *point)
{
    const struct trail *trail = &purchase->search->trails[purchase->entry];
    struct point build = space_build_of(trail->space, point);
    if (point_set_has(&purchase->ledger->builds, &build))
        return true;
    for (size_t i = 0; i < trail->open_count; i++) {
        size_t axis = 0;
        while (axis < trail->space->axis_count &&
               (trail->open[i].at[axis] == point->at[axis] || trail->space->axes[axis].runtime))
            axis++;
        if (axis == trail->space->axis_count)
            return true;
    }
    return false;
}

static void consider(struct shortlist *list, const struct prospect *prospect,
                     const struct purchase *purchase)
{
    size_t place = list->unused_count;
    while (place > 0 && prospect->gain > list->unused[place - 1]->gain)
        place--;
    if (place == CACHE_QUESTIONS && better(list->in_use, prospect) != prospect)
        return;
    if (build_in_use(purchase, &prospect->point)) {
        list->in_use = better(list->in_use, prospect);
    } else if (place < CACHE_QUESTIONS) {
        list->unused_count += list->unused_count < CACHE_QUESTIONS;
        for (size_t i = list->unused_count - 1; i > place; i--)
            list->unused[i] = list->unused[i - 1];
        list->unused[place] = prospect;
    }
}

static bool is_cached(const struct purchase *purchase, const struct point *point)
{
    const struct search_options *options = &purchase->search->options;
    return options->is_built(options->context, &(struct proposal){purchase->entry, *point});
}

static const struct prospect *best_cached(const struct shortlist *list,
                                          const struct purchase *purchase)
{
    for (size_t i = 0; i < list->unused_count; i++)
        if (is_cached(purchase, &list->unused[i]->point))
            return list->unused[i];
    return NULL;
}

static const struct prospect *best_buy(const struct pool *pool, const struct purchase *purchase)
{
    const struct ledger *ledger = purchase->ledger;
    struct shortlist list = {0};
    for (size_t i = 0; i < pool->count; i++)
        consider(&list, &pool->prospects[i], purchase);
    const struct prospect *cached = best_cached(&list, purchase);
    const struct prospect *cheap = better(list.in_use, cached);
    const struct prospect *dear = list.unused[0];
    if (!cheap || !dear || dear == cached)
        return better(cheap, dear);

    double cheap_s = ledger_trial_s(ledger);
    double dear_s = cheap_s + ledger_build_s(ledger);
    if (dear_s > purchase->left_s)
        return cheap;
    bool owed = ledger->new_builds_s < owed_share * ledger_spent_s(ledger);
    if (owed && dear->gain > worthless * cheap->gain)
        cheap = cached;
    return !cheap || dear->gain * cheap_s > cheap->gain * dear_s ? dear : cheap;
}

const struct prospect *thrift_choose(const struct pool *pool, const struct purchase *purchase)
{
    if (isfinite(purchase->left_s) && purchase->search->options.is_built &&
        ledger_build_s(purchase->ledger) > 0)
        return best_buy(pool, purchase);
    const struct prospect *best = NULL;
    for (size_t i = 0; i < pool->count; i++)
        best = better(best, &pool->prospects[i]);
    return best;
}
