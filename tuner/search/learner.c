#include "tuner/search/learner.h"

#include <stdlib.h>

#include "tuner/search/acquisition.h"
#include "tuner/search/bounded_space.h"

enum { OPENING_DRAWS = 8, OPENING_TESTS = 5000 };

struct learner {
    const struct model_settings *settings;
    struct arena arena;
    struct features features;
    struct training_set training;
    struct pool pool;
};

struct learner *learner_create(const struct space *space, const struct model_settings *settings,
                               struct error *error)
{
    struct learner *learner = calloc(1, sizeof *learner);
    if (!allocated(learner, error))
        return NULL;
    learner->settings = settings;
    learner->training.gaussian.features = &learner->features;
    learner->training.gaussian.noise = (float)settings->noise;
    if (features_init(&learner->features, space, settings, &learner->arena, error))
        return learner;
    learner_free(learner);
    return NULL;
}

void learner_free(struct learner *learner)
{
    if (!learner)
        return;
    pool_clear(&learner->pool);
    arena_free(&learner->arena);
    free(learner);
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

/* Of a few random points, the one that varies the knobs most. False if none is found quickly. */
static bool draw_opening(const struct learner *learner, const struct subspace_history *history,
                         struct rng *rng, struct point *point)
{
    struct bounded_space bounded;
    bounded_space_start(&bounded, history->space, OPENING_TESTS);
    size_t fewest = SIZE_MAX;
    struct point drawn;
    for (int i = 0; i < OPENING_DRAWS && space_sample(&bounded.view, rng, &drawn); i++) {
        size_t repeats = repeats_of(learner, &drawn);
        if (repeats < fewest && !point_set_has(&history->proposed, &drawn)) {
            fewest = repeats;
            *point = drawn;
        }
    }
    return fewest < SIZE_MAX;
}

enum search_step learner_propose(struct learner *learner, struct search *search,
                                 const struct cost_stats *costs, double left_s,
                                 struct proposal *proposal, struct error *error)
{
    struct subspace_history *history = &search->histories[proposal->subspace];
    bool afresh = training_set_update(&learner->training, history, learner->settings->tied_share);
    bool opening = (double)history->report_count < learner->settings->opening;
    if (opening && draw_opening(learner, history, &search->rng, &proposal->point)) {
        pool_clear(&learner->pool);
        return SEARCH_PROPOSED;
    }
    if (!pool_refresh(&learner->pool, history, &learner->training, learner->settings, &search->rng,
                      afresh, error))
        return SEARCH_FAILED;
    if (learner->pool.count == 0)
        return subspace_history_draw(history, &search->rng, &proposal->point) ? SEARCH_PROPOSED
                                                                              : SEARCH_DONE;
    struct acquisition_context context = {search, proposal->subspace, costs, left_s};
    proposal->point = acquisition_choose(&learner->pool, &context)->point;
    return SEARCH_PROPOSED;
}
