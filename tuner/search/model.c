#include "tuner/search/model.h"

#include <math.h>
#include <stdlib.h>

#include "tuner/base/arena.h"
#include "tuner/search/bounded_space.h"
#include "tuner/search/budget_split.h"
#include "tuner/search/learner.h"

const struct model_settings model_defaults = {
    .opening = 4,
    .position_length = 7,
    .power_length = 10,
    .noise = 0.03,
    .tied_share = 0.5,
    .exploration = 1.5,
    .power_prior = 0.5,
};

struct model {
    struct arena arena;
    size_t count;
    struct subspace_budget *budgets;
    struct learner **learners; /* each made on its kernel's first turn */
};

void model_free(void *state)
{
    struct model *model = state;
    for (size_t i = 0; i < model->count; i++) {
        cost_stats_free(&model->budgets[i].costs);
        learner_free(model->learners[i]);
    }
    arena_free(&model->arena);
    free(model);
}

static struct model *model_create(const struct search *search, struct error *error)
{
    struct model *model = calloc(1, sizeof *model);
    if (!allocated(model, error))
        return NULL;
    size_t count = search->subspace_count;
    model->budgets = arena_array(&model->arena, count, sizeof(struct subspace_budget), error);
    model->learners = arena_array(&model->arena, count, sizeof(struct learner *), error);
    if (!model->budgets || !model->learners) {
        arena_free(&model->arena);
        free(model);
        return NULL;
    }
    model->count = count;
    for (size_t i = 0; i < count; i++)
        model->budgets[i].history = &search->histories[i];
    return model;
}

/* The search's model, with every report taken in. */
static struct model *model_of(struct search *search, struct error *error)
{
    if (!search->state)
        search->state = model_create(search, error);
    struct model *model = search->state;
    for (size_t i = 0; model && i < model->count; i++)
        if (!cost_stats_update(&model->budgets[i].costs, &search->histories[i], error))
            return NULL;
    return model;
}

/* Every kernel's likeliest hint comes before any kernel's second. */
static bool next_hint(const struct search *search, struct proposal *proposal)
{
    size_t earliest = SIZE_MAX;
    for (size_t subspace = 0; subspace < search->subspace_count; subspace++) {
        const struct subspace_history *history = &search->histories[subspace];
        for (size_t i = 0; i < history->hint_count && i < earliest; i++) {
            if (point_set_has(&history->proposed, &history->hints[i]))
                continue;
            *proposal = (struct proposal){subspace, .point = history->hints[i]};
            earliest = i;
        }
    }
    return earliest < SIZE_MAX;
}

static enum search_step take_turn(struct model *model, struct search *search, double left_s,
                                  struct proposal *proposal, struct error *error)
{
    struct subspace_budget *budget = &model->budgets[proposal->subspace];
    struct learner **learner = &model->learners[proposal->subspace];
    if (!*learner) {
        budget->size = bounded_space_count(budget->history->space, &search->rng);
        *learner =
            learner_create(budget->history->space, search->options.strategy->settings, error);
    }
    if (!*learner)
        return SEARCH_FAILED;
    return learner_propose(*learner, search, &budget->costs, left_s, proposal, error);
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
    struct model *model = model_of(search, error);
    if (!model)
        return SEARCH_FAILED;
    enum search_step step = SEARCH_DONE;
    while (step == SEARCH_DONE) {
        proposal->subspace =
            budget_split_next(model->budgets, model->count, left, isinf(left.trials));
        if (proposal->subspace == model->count && sweeps &&
            budget_split_covers_all(model->budgets, model->count, left.time_s))
            proposal->subspace = budget_split_next(model->budgets, model->count, left, false);
        if (proposal->subspace == model->count)
            return wait_or_end(search);
        step = take_turn(model, search, left.time_s, proposal, error);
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
