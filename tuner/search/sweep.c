#include "tuner/search/sweep.h"

/* Of the trails with points left, the one that has had the fewest turns. */
static struct trail *whose_turn(struct search *search, size_t *entry)
{
    struct trail *chosen = NULL;
    for (size_t i = 0; i < search->trail_count; i++) {
        struct trail *trail = &search->trails[i];
        if (!trail->spent && (!chosen || trail->proposed.count < chosen->proposed.count)) {
            chosen = trail;
            *entry = i;
        }
    }
    return chosen;
}

enum search_step sweep_in_order(struct search *search, struct allowance left,
                                struct proposal *proposal, struct error *error)
{
    (void)left, (void)error;
    for (struct trail *trail; (trail = whose_turn(search, &proposal->entry));)
        if (trail_walk(trail, &proposal->point))
            return SEARCH_PROPOSED;
    return SEARCH_DONE;
}

enum search_step sweep_at_random(struct search *search, struct allowance left,
                                 struct proposal *proposal, struct error *error)
{
    (void)left, (void)error;
    for (struct trail *trail; (trail = whose_turn(search, &proposal->entry));)
        if (trail_draw(trail, &search->rng, &proposal->point))
            return SEARCH_PROPOSED;
    return SEARCH_DONE;
}
