#include "tuner/search/learner.h"

#include <math.h>
#include <stdlib.h>

#include "tuner/search/bounded_space.h"
#include "tuner/search/training_set.h"

enum { POOL_SIZE = 1024, OPENING_DRAWS = 8, OPENING_TESTS = 5000 };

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
    PRIOR_HALVED_AT = 10,     /* trials */
    ROWS_FOR_NO_OPENING = 12, /* So many earlier trials are a better start than random ones. */
};

/* These shares of the new points are random, and neighbours of the best in the pool. The rest are
 * neighbours of the fastest trials. */
static const double random_share = 0.45;
static const double climbing_share = 0.3;

/* Only a few points are looked up in the build cache, as each takes some 20 us. */
enum { CACHE_LOOKUPS = 8 };

/* Gain per second alone would spend nearly all the time on run-time knobs, as a build may cost as
 * much as 80 trials. So new builds are owed this share of it. */
static const double owed_share = 0.6;
/* They are not if the best of them promises less than this share of the best gain. */
static const double negligible_gain = 1e-6;

struct scored_point {
    struct point point;
    double gain; /* the expected improvement; above 0 */
    struct forecast *forecast;
};

struct learner {
    struct search *search;
    size_t subspace;
    struct subspace_history *history;
    const struct model_settings *settings;
    struct arena arena;
    struct features features;
    struct training_set training;
    struct bounded_space bounded; /* in which new points are sought */
    struct scored_point pool[POOL_SIZE];
    size_t count, best; /* of the points in the pool, and the one with the highest gain */
    struct point_set members;
    struct forecast forecasts[POOL_SIZE];
};

static bool take_prior(struct learner *learner, struct error *error)
{
    if (learner->history->prior_count == 0)
        return true;
    struct prior *prior = arena_array(&learner->arena, 1, sizeof *prior, error);
    if (!prior)
        return false;
    prior_fit(prior, learner->history, &learner->features, learner->settings);
    learner->training.prior = prior;
    learner->training.gaussian.belief = (float)learner->settings->prior_belief;
    learner->training.gaussian.doubt = (float)learner->settings->prior_doubt;
    return true;
}

struct learner *learner_create(struct search *search, size_t subspace, struct error *error)
{
    struct learner *learner = calloc(1, sizeof *learner);
    if (!allocated(learner, error))
        return NULL;
    learner->search = search;
    learner->subspace = subspace;
    learner->history = &search->histories[subspace];
    learner->settings = search->options.strategy->settings;
    learner->training.gaussian.features = &learner->features;
    learner->training.gaussian.noise = (float)learner->settings->noise;
    if (features_init(&learner->features, learner->history->space, learner->settings,
                      &learner->arena, error) &&
        take_prior(learner, error))
        return learner;
    learner_free(learner);
    return NULL;
}

void learner_free(struct learner *learner)
{
    if (!learner)
        return;
    point_set_free(&learner->members);
    arena_free(&learner->arena);
    free(learner);
}

static int by_gain(const void *a, const void *b)
{
    const struct scored_point *left = a;
    const struct scored_point *right = b;
    if (left->gain != right->gain)
        return left->gain > right->gain ? -1 : 1;
    return (left->forecast > right->forecast) - (left->forecast < right->forecast);
}

static bool keep_best(struct learner *learner, size_t count, struct error *error)
{
    if (learner->count <= count)
        return true;
    qsort(learner->pool, learner->count, sizeof *learner->pool, by_gain);
    learner->count = count;
    point_set_free(&learner->members);
    for (size_t i = 0; i < count; i++)
        if (!point_set_add(&learner->members, &learner->pool[i].point, error))
            return false;
    return true;
}

/* This swaps points, so that each forecast's memory keeps one owner. */
static void drop_proposed(struct learner *learner)
{
    for (size_t i = learner->count; i-- > 0;) {
        if (!point_set_has(&learner->history->proposed, &learner->pool[i].point))
            continue;
        struct scored_point dropped = learner->pool[i];
        learner->pool[i] = learner->pool[--learner->count];
        learner->pool[learner->count] = dropped;
    }
}

static void rate(struct learner *learner, size_t index, bool start)
{
    const struct gaussian *gaussian = &learner->training.gaussian;
    const struct model_settings *settings = learner->settings;
    struct scored_point *points = learner->pool;
    struct forecast *forecast = points[index].forecast;
    if (start)
        forecast_start(forecast, gaussian, &points[index].point,
                       training_set_prior_at(&learner->training, &points[index].point));
    double prior = settings->power_prior / (1 + (double)gaussian->count / PRIOR_HALVED_AT);
    points[index].gain = forecast_gain(forecast, gaussian, settings->exploration) *
                         exp(-prior * features_oddness(gaussian->features, forecast->inputs));
    if (points[index].gain > points[learner->best].gain)
        learner->best = index;
}

static bool offer(struct learner *learner, const struct point *point, struct error *error)
{
    if (point_set_has(&learner->members, point) ||
        point_set_has(&learner->history->proposed, point) ||
        !space_allows(&learner->bounded.view, point))
        return true;
    struct scored_point *scored = &learner->pool[learner->count];
    scored->point = *point;
    if (!scored->forecast)
        scored->forecast = &learner->forecasts[learner->count];
    rate(learner, learner->count++, true);
    return point_set_add(&learner->members, point, error);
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
static struct point invent(struct learner *learner)
{
    const struct training_set *training = &learner->training;
    struct rng *rng = &learner->search->rng;
    struct point point;
    double choice = rng_real(rng);
    if (choice < random_share || learner->count + training->reported == 0) {
        (void)space_sample(&learner->bounded.view, rng, &point);
        return point;
    }
    if (learner->count > 0 && (choice > 1 - climbing_share || training->reported == 0)) {
        point = learner->pool[learner->best].point;
    } else {
        size_t leaders = training->reported < LEADERS ? training->reported : LEADERS;
        point =
            training->rows[training->fastest[rng_below(rng, 1 + rng_below(rng, leaders))]].point;
    }
    /* Rules often tie knobs together, so that only a change of several is legal. */
    do
        step_aside(&learner->features, rng, &point);
    while (rng_below(rng, 3) == 0);
    return point;
}

/* For a space whose legal points are too rare to be drawn, or to have legal neighbours. */
static bool add_by_walking(struct learner *learner, size_t full, struct error *error)
{
    struct bounded_space walks;
    struct point point;
    bounded_space_start(&walks, learner->history->space, WALK_TESTS);
    bounded_space_start(&learner->bounded, learner->history->space, RULE_TESTS);
    while (learner->count < full &&
           space_sample_by_walk(&walks.view, &learner->search->rng, &point))
        if (!offer(learner, &point, error))
            return false;
    return true;
}

/* Drops what has been proposed, adds points, and rates them all. It may leave the pool empty
 * although the space is not spent. `afresh` is what training_set_update returned. */
static bool refresh_pool(struct learner *learner, bool afresh, struct error *error)
{
    size_t wanted = ROW_BUDGET / (learner->training.gaussian.count + ROW_OVERHEAD);
    drop_proposed(learner);
    if (afresh && !keep_best(learner, KEPT_AFRESH, error))
        return false;
    if (learner->count + wanted > POOL_SIZE && !keep_best(learner, POOL_SIZE / 2, error))
        return false;

    learner->best = 0;
    for (size_t i = 0; i < learner->count; i++)
        rate(learner, i, afresh);
    if (learner->features.axis_count == 0)
        return true;
    bounded_space_start(&learner->bounded, learner->history->space, RULE_TESTS);
    const struct prior *prior = learner->training.prior;
    for (size_t i = 0; prior && afresh && i < prior->best_count; i++)
        if (!offer(learner, &prior->best[i]->point, error))
            return false;
    size_t full = learner->count + wanted, few = learner->count + FEW_POINTS;
    for (size_t tries = TRIES_PER_POINT * wanted; tries > 0 && learner->count < full; tries--) {
        struct point point = invent(learner);
        if (!offer(learner, &point, error))
            return false;
        if (learner->bounded.tests_left <= 0)
            return learner->count >= few || add_by_walking(learner, full, error);
    }
    return true;
}

static const struct scored_point *better(const struct scored_point *a, const struct scored_point *b)
{
    return !a || (b && b->gain > a->gain) ? b : a;
}

static bool build_in_use(const struct subspace_history *history, const struct point *point)
{
    struct point build = space_build_of(history->space, point);
    if (point_set_has(&history->builds, &build))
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

static const struct scored_point *best_for_its_cost(const struct learner *learner, double left_s)
{
    const struct subspace_history *history = learner->history;
    const struct search_options *options = &learner->search->options;
    /* These are the best point whose build is in use, and the best few of the others, in order. */
    const struct scored_point *in_use = NULL, *unused[CACHE_LOOKUPS + 1] = {0}, *cached = NULL;
    for (size_t i = 0; i < learner->count; i++) {
        const struct scored_point *each = &learner->pool[i];
        if (better(unused[CACHE_LOOKUPS - 1], each) != each && better(in_use, each) != each)
            continue;
        if (build_in_use(history, &each->point)) {
            in_use = better(in_use, each);
            continue;
        }
        size_t place = CACHE_LOOKUPS;
        for (; place > 0 && better(unused[place - 1], each) == each; place--)
            unused[place] = unused[place - 1];
        unused[place] = each;
    }
    for (size_t i = 0; !cached && i < CACHE_LOOKUPS && unused[i]; i++)
        if (options->is_built(options->context,
                              &(struct proposal){learner->subspace, .point = unused[i]->point}))
            cached = unused[i];
    const struct scored_point *cheap = better(in_use, cached), *costly = unused[0];
    if (!cheap || !costly || costly == cached)
        return better(cheap, costly);

    double cheap_s = history->trial_cost.mean_s;
    double costly_s = cheap_s + history->build_cost.mean_s;
    if (costly_s > left_s)
        return cheap;
    bool owed = history->new_builds_s < owed_share * subspace_history_spent_s(history);
    if (owed && costly->gain > negligible_gain * cheap->gain)
        cheap = cached;
    return !cheap || costly->gain * cheap_s > cheap->gain * costly_s ? costly : cheap;
}

/* How often the point's values have been proposed before, knob by knob. */
static size_t repeats_of(const struct learner *learner, const struct point *point)
{
    size_t repeats = 0;
    for (size_t i = 0; i < learner->features.axis_count; i++) {
        size_t axis = learner->features.axes[i].axis;
        for (size_t row = 0; row < learner->training.count; row++)
            repeats += learner->training.rows[row].point.at[axis] == point->at[axis];
    }
    return repeats;
}

/* Of a few random points, picks the one that varies the knobs most, if any is found quickly. */
static bool draw_opening(struct learner *learner, struct point *point)
{
    bounded_space_start(&learner->bounded, learner->history->space, OPENING_TESTS);
    size_t fewest = SIZE_MAX;
    struct point drawn;
    for (int i = 0;
         i < OPENING_DRAWS && space_sample(&learner->bounded.view, &learner->search->rng, &drawn);
         i++) {
        size_t repeats = repeats_of(learner, &drawn);
        if (repeats < fewest && !point_set_has(&learner->history->proposed, &drawn)) {
            fewest = repeats;
            *point = drawn;
        }
    }
    return fewest < SIZE_MAX;
}

enum search_step learner_propose(struct learner *learner, double left_s, struct point *point,
                                 struct error *error)
{
    struct search *search = learner->search;
    struct subspace_history *history = learner->history;
    bool afresh = training_set_update(&learner->training, history, learner->settings->tied_share);
    if ((double)history->report_count < learner->settings->opening &&
        history->prior_count < ROWS_FOR_NO_OPENING && draw_opening(learner, point)) {
        learner->count = 0;
        point_set_free(&learner->members);
        return SEARCH_PROPOSED;
    }
    if (!refresh_pool(learner, afresh, error))
        return SEARCH_FAILED;
    if (learner->count == 0)
        return subspace_history_draw(history, &search->rng, point) ? SEARCH_PROPOSED : SEARCH_DONE;
    bool weighs_cost =
        isfinite(left_s) && search->options.is_built && history->build_cost.count > 0;
    *point =
        (weighs_cost ? best_for_its_cost(learner, left_s) : &learner->pool[learner->best])->point;
    return SEARCH_PROPOSED;
}
