#include "tuner/search/sweep.h"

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

enum search_step sweep_in_order(struct search *search, struct allowance left,
                                struct proposal *proposal, struct error *error)
{
    (void)left, (void)error;
    for (struct subspace_history *history; (history = whose_turn(search, &proposal->subspace));)
        if (subspace_history_walk(history, &proposal->point))
            return SEARCH_PROPOSED;
    return SEARCH_DONE;
}

enum search_step sweep_at_random(struct search *search, struct allowance left,
                                 struct proposal *proposal, struct error *error)
{
    (void)left, (void)error;
    for (struct subspace_history *history; (history = whose_turn(search, &proposal->subspace));)
        if (subspace_history_draw(history, &search->rng, &proposal->point))
            return SEARCH_PROPOSED;
    return SEARCH_DONE;
}
