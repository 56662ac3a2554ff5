#include "tuner/search/pool.h"

#include <math.h>
#include <stdlib.h>

#include "tuner/search/bounded_space.h"

enum {
    RULE_TESTS = 6000,  /* for each refresh: under 1 ms */
    WALK_TESTS = 20000, /* for a refresh in which drawing found hardly any legal point */
    FEW_PROSPECTS = 8,
    /* New forecasts times their cost, which is the rows of the process and some more: 0.2 ms. */
    ROW_BUDGET = 5000,
    ROW_OVERHEAD = 32,
    TRIES_PER_SCORED_POINT = 3,
    LEADERS = 8,
    KEPT_AFRESH = 32,
    PRIOR_HALVED_AT = 10, /* trials */
};

/* Where new points come from. The rest are neighbours of the fastest trials. */
static const double random_share = 0.45;
static const double climbing_share = 0.3; /* neighbours of the best prospect */

/* The state of one refresh. */
struct stocking {
    struct pool *pool;
    const struct pool_source *source;
    struct bounded_space bounded_space;
    size_t best; /* the prospect with the highest gain */
};

static int compare_prospects(const void *a, const void *b)
{
    const struct scored_point *left = a;
    const struct scored_point *right = b;
    if (left->gain != right->gain)
        return left->gain > right->gain ? -1 : 1;
    return (left->forecast > right->forecast) - (left->forecast < right->forecast);
}

static bool keep_best(struct pool *pool, size_t count, struct error *error)
{
    if (pool->count <= count)
        return true;
    qsort(pool->prospects, pool->count, sizeof *pool->prospects, compare_prospects);
    pool->count = count;
    point_set_free(&pool->members);
    for (size_t i = 0; i < count; i++)
        if (!point_set_add(&pool->members, &pool->prospects[i].point, error))
            return false;
    return true;
}

/* By swapping, so that each forecast's memory keeps one owner. */
static void drop_proposed(struct pool *pool, const struct subspace_history *subspace_history)
{
    for (size_t i = pool->count; i-- > 0;) {
        if (!point_set_has(&subspace_history->proposed, &pool->prospects[i].point))
            continue;
        struct scored_point dropped = pool->prospects[i];
        pool->prospects[i] = pool->prospects[--pool->count];
        pool->prospects[pool->count] = dropped;
    }
}

static void rate(struct stocking *stocking, size_t index, bool start)
{
    const struct gaussian *gaussian = &stocking->source->record->gaussian;
    const struct model_settings *settings = stocking->source->settings;
    struct scored_point *prospects = stocking->pool->prospects;
    struct forecast *forecast = prospects[index].forecast;
    if (start)
        forecast_start(forecast, gaussian, &prospects[index].point);
    double prior = settings->power_prior / (1 + (double)gaussian->count / PRIOR_HALVED_AT);
    prospects[index].gain = forecast_gain(forecast, gaussian, settings->exploration) *
                            exp(-prior * features_oddness(gaussian->features, forecast->inputs));
    if (prospects[index].gain > prospects[stocking->best].gain)
        stocking->best = index;
}

static bool offer(struct stocking *stocking, const struct point *point, struct error *error)
{
    struct pool *pool = stocking->pool;
    if (point_set_has(&pool->members, point) ||
        point_set_has(&stocking->source->subspace_history->proposed, point) ||
        !space_allows(&stocking->bounded_space.view, point))
        return true;
    struct scored_point *scored_point = &pool->prospects[pool->count];
    scored_point->point = *point;
    if (!scored_point->forecast)
        scored_point->forecast = &pool->forecasts[pool->count];
    rate(stocking, pool->count++, true);
    return point_set_add(&pool->members, point, error);
}

/* Changes one knob: to any other value or, half of the time, to the next one up or down. */
static void step_aside(const struct features *features, struct rng *rng, struct point *point)
{
    const struct free_axis *axis = &features->axes[rng_below(rng, features->axis_count)];
    size_t rank = axis->rank[point->at[axis->axis]];
    if (!axis->ordered || rng_below(rng, 2))
        rank = (rank + 1 + rng_below(rng, axis->count - 1)) % axis->count;
    else if (rank == 0 || (rank + 1 < axis->count && rng_below(rng, 2)))
        rank++;
    else
        rank--;
    point->at[axis->axis] = axis->listed[rank];
}

/* A point that may be illegal or known. */
static struct point invent(struct stocking *stocking)
{
    const struct record *record = stocking->source->record;
    struct rng *rng = stocking->source->rng;
    struct point point;
    double choice = rng_real(rng);
    if (choice < random_share || stocking->pool->count + record->reported == 0) {
        (void)space_sample(&stocking->bounded_space.view, rng, &point);
        return point;
    }
    if (stocking->pool->count > 0 && (choice > 1 - climbing_share || record->reported == 0)) {
        point = stocking->pool->prospects[stocking->best].point;
    } else {
        size_t leaders = record->reported < LEADERS ? record->reported : LEADERS;
        point = record->rows[record->fastest[rng_below(rng, 1 + rng_below(rng, leaders))]].point;
    }
    /* Rules often tie knobs together, so that only a change of several is legal. */
    do
        step_aside(record->gaussian.features, rng, &point);
    while (rng_below(rng, 3) == 0);
    return point;
}

/* For a space whose legal points are too rare to be drawn, or to have legal neighbours. */
static bool add_by_walking(struct stocking *stocking, size_t full, struct error *error)
{
    struct bounded_space walks;
    struct point point;
    bounded_space_start(&walks, stocking->source->subspace_history->space, WALK_TESTS);
    bounded_space_start(&stocking->bounded_space, stocking->source->subspace_history->space,
                        RULE_TESTS);
    while (stocking->pool->count < full &&
           space_sample_by_walk(&walks.view, stocking->source->rng, &point))
        if (!offer(stocking, &point, error))
            return false;
    return true;
}

bool pool_refresh(struct pool *pool, const struct pool_source *source, struct error *error)
{
    const struct gaussian *gaussian = &source->record->gaussian;
    size_t wanted = ROW_BUDGET / (gaussian->count + ROW_OVERHEAD);
    drop_proposed(pool, source->subspace_history);
    if (source->afresh && !keep_best(pool, KEPT_AFRESH, error))
        return false;
    if (pool->count + wanted > POOL_SIZE && !keep_best(pool, POOL_SIZE / 2, error))
        return false;

    struct stocking stocking = {.pool = pool, .source = source};
    for (size_t i = 0; i < pool->count; i++)
        rate(&stocking, i, source->afresh);
    if (gaussian->features->axis_count == 0)
        return true;
    bounded_space_start(&stocking.bounded_space, source->subspace_history->space, RULE_TESTS);
    size_t full = pool->count + wanted, few = pool->count + FEW_PROSPECTS;
    for (size_t tries = TRIES_PER_SCORED_POINT * wanted; tries > 0 && pool->count < full; tries--) {
        struct point point = invent(&stocking);
        if (!offer(&stocking, &point, error))
            return false;
        if (stocking.bounded_space.tests_left <= 0)
            return pool->count >= few || add_by_walking(&stocking, full, error);
    }
    return true;
}

void pool_clear(struct pool *pool)
{
    pool->count = 0;
    point_set_free(&pool->members);
}
