#include "tuner/search/pool.h"

#include <math.h>
#include <stdlib.h>

#include "tuner/search/bounded_space.h"

enum {
    RULE_TESTS = 6000,  /* for each refresh: under 1 ms */
    WALK_TESTS = 20000, /* for a refresh in which drawing found hardly any legal point */
    FEW_POINTS = 8,
    /* New forecasts times their cost, which is the rows of the process and some more: 0.2 ms. */
    ROW_BUDGET = 5000,
    ROW_OVERHEAD = 32,
    TRIES_PER_POINT = 3,
    LEADERS = 8,
    KEPT_AFRESH = 32,
    PRIOR_HALVED_AT = 10, /* trials */
};

/* These shares of the new points are random, and neighbours of the best in the pool. The rest are
 * neighbours of the fastest trials. */
static const double random_share = 0.45;
static const double climbing_share = 0.3;

/* The state of one refresh. */
struct refresh {
    struct pool *pool;
    const struct subspace_history *history;
    const struct training_set *training;
    const struct model_settings *settings;
    struct rng *rng;
    struct bounded_space bounded;
    size_t best; /* the point with the highest gain */
};

static int by_gain(const void *a, const void *b)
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
    qsort(pool->points, pool->count, sizeof *pool->points, by_gain);
    pool->count = count;
    point_set_free(&pool->members);
    for (size_t i = 0; i < count; i++)
        if (!point_set_add(&pool->members, &pool->points[i].point, error))
            return false;
    return true;
}

/* This swaps points, so that each forecast's memory keeps one owner. */
static void drop_proposed(struct pool *pool, const struct subspace_history *history)
{
    for (size_t i = pool->count; i-- > 0;) {
        if (!point_set_has(&history->proposed, &pool->points[i].point))
            continue;
        struct scored_point dropped = pool->points[i];
        pool->points[i] = pool->points[--pool->count];
        pool->points[pool->count] = dropped;
    }
}

static void rate(struct refresh *refresh, size_t index, bool start)
{
    const struct gaussian *gaussian = &refresh->training->gaussian;
    const struct model_settings *settings = refresh->settings;
    struct scored_point *points = refresh->pool->points;
    struct forecast *forecast = points[index].forecast;
    if (start)
        forecast_start(forecast, gaussian, &points[index].point);
    double prior = settings->power_prior / (1 + (double)gaussian->count / PRIOR_HALVED_AT);
    points[index].gain = forecast_gain(forecast, gaussian, settings->exploration) *
                         exp(-prior * features_oddness(gaussian->features, forecast->inputs));
    if (points[index].gain > points[refresh->best].gain)
        refresh->best = index;
}

static bool offer(struct refresh *refresh, const struct point *point, struct error *error)
{
    struct pool *pool = refresh->pool;
    if (point_set_has(&pool->members, point) || point_set_has(&refresh->history->proposed, point) ||
        !space_allows(&refresh->bounded.view, point))
        return true;
    struct scored_point *scored = &pool->points[pool->count];
    scored->point = *point;
    if (!scored->forecast)
        scored->forecast = &pool->forecasts[pool->count];
    rate(refresh, pool->count++, true);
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

/* Makes up a new point, which may be illegal or known. */
static struct point invent(struct refresh *refresh)
{
    const struct training_set *training = refresh->training;
    struct rng *rng = refresh->rng;
    struct point point;
    double choice = rng_real(rng);
    if (choice < random_share || refresh->pool->count + training->reported == 0) {
        (void)space_sample(&refresh->bounded.view, rng, &point);
        return point;
    }
    if (refresh->pool->count > 0 && (choice > 1 - climbing_share || training->reported == 0)) {
        point = refresh->pool->points[refresh->best].point;
    } else {
        size_t leaders = training->reported < LEADERS ? training->reported : LEADERS;
        point =
            training->rows[training->fastest[rng_below(rng, 1 + rng_below(rng, leaders))]].point;
    }
    /* Rules often tie knobs together, so that only a change of several is legal. */
    do
        step_aside(training->gaussian.features, rng, &point);
    while (rng_below(rng, 3) == 0);
    return point;
}

/* For a space whose legal points are too rare to be drawn, or to have legal neighbours. */
static bool add_by_walking(struct refresh *refresh, size_t full, struct error *error)
{
    struct bounded_space walks;
    struct point point;
    bounded_space_start(&walks, refresh->history->space, WALK_TESTS);
    bounded_space_start(&refresh->bounded, refresh->history->space, RULE_TESTS);
    while (refresh->pool->count < full && space_sample_by_walk(&walks.view, refresh->rng, &point))
        if (!offer(refresh, &point, error))
            return false;
    return true;
}

bool pool_refresh(struct pool *pool, const struct subspace_history *history,
                  const struct training_set *training, const struct model_settings *settings,
                  struct rng *rng, bool afresh, struct error *error)
{
    const struct gaussian *gaussian = &training->gaussian;
    size_t wanted = ROW_BUDGET / (gaussian->count + ROW_OVERHEAD);
    drop_proposed(pool, history);
    if (afresh && !keep_best(pool, KEPT_AFRESH, error))
        return false;
    if (pool->count + wanted > POOL_SIZE && !keep_best(pool, POOL_SIZE / 2, error))
        return false;

    struct refresh refresh = {pool, history, training, settings, .rng = rng};
    for (size_t i = 0; i < pool->count; i++)
        rate(&refresh, i, afresh);
    if (gaussian->features->axis_count == 0)
        return true;
    bounded_space_start(&refresh.bounded, history->space, RULE_TESTS);
    size_t full = pool->count + wanted, few = pool->count + FEW_POINTS;
    for (size_t tries = TRIES_PER_POINT * wanted; tries > 0 && pool->count < full; tries--) {
        struct point point = invent(&refresh);
        if (!offer(&refresh, &point, error))
            return false;
        if (refresh.bounded.tests_left <= 0)
            return pool->count >= few || add_by_walking(&refresh, full, error);
    }
    return true;
}

void pool_clear(struct pool *pool)
{
    pool->count = 0;
    point_set_free(&pool->members);
}
