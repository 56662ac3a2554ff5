#include "tuner/search/strategy.h"

#include <strings.h>

#include "tuner/base/spelling.h"
#include "tuner/search/model.h"

/* Of the histories with points left, the one that has had the fewest turns. */
static struct subspace_history *whose_turn(struct search *search, size_t *subspace)
{
    struct subspace_history *chosen = NULL;
    for (size_t i = 0; i < search->subspace_count; i++) {
        struct subspace_history *history = &search->histories[i];
        if (!history->spent && (!chosen || history->proposed.count < chosen->proposed.count)) {
            chosen = history;
            *subspace = i;
        }
    }
    return chosen;
}

static enum search_step sweep_in_order(struct search *search, struct allowance left,
                                       struct proposal *proposal, struct error *error)
{
    (void)left, (void)error;
    for (struct subspace_history *history; (history = whose_turn(search, &proposal->subspace));)
        if (subspace_history_walk(history, &proposal->point))
            return SEARCH_PROPOSED;
    return SEARCH_DONE;
}

static enum search_step sweep_at_random(struct search *search, struct allowance left,
                                        struct proposal *proposal, struct error *error)
{
    (void)left, (void)error;
    for (struct subspace_history *history; (history = whose_turn(search, &proposal->subspace));)
        if (subspace_history_draw(history, &search->rng, &proposal->point))
            return SEARCH_PROPOSED;
    return SEARCH_DONE;
}

const struct strategy *const strategies[] = {
    &(const struct strategy){"auto", .budgeted = true, .propose = model_or_sweep,
                             .free_state = model_free, .settings = &model_defaults},
    &(const struct strategy){"exhaustive", .lists_space = true, .propose = sweep_in_order},
    &(const struct strategy){"random", .budgeted = true, .propose = sweep_at_random},
    &(const struct strategy){"model", .budgeted = true, .propose = model_propose,
                             .free_state = model_free, .settings = &model_defaults},
    &(const struct strategy){"default", .defaults_only = true},
    NULL};

const struct strategy *strategy_find(const char *name, struct error *error)
{
    struct spelling spelling = {.word = name};
    for (const struct strategy *const *strategy = strategies; *strategy; strategy++) {
        if (strcasecmp((*strategy)->name, name) == 0)
            return *strategy;
        spelling_offer(&spelling, (*strategy)->name);
    }
    spelling_error(error, &spelling, "strategy", "strategy");
    return NULL;
}
