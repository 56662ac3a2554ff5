#include "tuner/search/sweep.h"

/* Of the trails with points left, the one that has had the fewest turns. */
static struct subspace_history *whose_turn(struct search *search, size_t *entry)
{
    struct subspace_history *chosen = NULL;
    for (size_t i = 0; i < search->subspace_history_count; i++) {
        struct subspace_history *subspace_history = &search->trails[i];
        if (!subspace_history->spent &&
            (!chosen || subspace_history->proposed.count < chosen->proposed.count)) {
            chosen = subspace_history;
            *entry = i;
        }
    }
    return chosen;
}

enum search_step sweep_in_order(struct search *search, struct allowance left,
                                struct proposal *proposal, struct error *error)
{
    (void)left, (void)error;
    for (struct subspace_history *subspace_history;
         (subspace_history = whose_turn(search, &proposal->entry));)
        if (subspace_history_walk(subspace_history, &proposal->point))
            return SEARCH_PROPOSED;
    return SEARCH_DONE;
}

enum search_step sweep_at_random(struct search *search, struct allowance left,
                                 struct proposal *proposal, struct error *error)
{
    (void)left, (void)error;
    for (struct subspace_history *subspace_history;
         (subspace_history = whose_turn(search, &proposal->entry));)
        if (subspace_history_draw(subspace_history, &search->rng, &proposal->point))
            return SEARCH_PROPOSED;
    return SEARCH_DONE;
}
