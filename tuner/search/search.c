#include "tuner/search/search.h"

#include <math.h>
#include <stdlib.h>

#include "tuner/base/arena.h"
#include "tuner/search/strategy.h"

/* After this many draws in a row of points already proposed, the space is nearly spent. */
enum { MAX_REPEATED_DRAWS = 200 };

struct search *search_create(const struct search_options *options,
                             const struct search_entry *entries, size_t entry_count,
                             struct error *error)
{
    struct search *search = calloc(1, sizeof *search + entry_count * sizeof(struct trail));
    if (!allocated(search, error))
        return NULL;
    search->options = *options;
    search->rng = (struct rng){options->seed};
    search->trails = (struct trail *)(search + 1);
    search->trail_count = entry_count;
    for (size_t i = 0; i < entry_count; i++) {
        struct trail *trail = &search->trails[i];
        trail->space = entries[i].space;
        trail->best_us = INFINITY;
        trail->has_untuned = entries[i].untuned != NULL;
        if (trail->has_untuned)
            trail->untuned = *entries[i].untuned;
    }
    return search;
}

void search_free(struct search *search)
{
    if (!search)
        return;
    if (search->state)
        search->options.strategy->free_state(search->state);
    for (size_t i = 0; i < search->trail_count; i++) {
        free(search->trails[i].hints);
        free(search->trails[i].open);
        free(search->trails[i].observations);
        point_set_free(&search->trails[i].proposed);
    }
    free(search);
}

static bool append(struct point **points, size_t *count, const struct point *point,
                   struct error *error)
{
    struct point *grown = array_grow(*points, *count, sizeof *grown, error);
    if (!grown)
        return false;
    grown[(*count)++] = *point;
    *points = grown;
    return true;
}

bool search_hint(struct search *search, const struct proposal *hint, struct error *error)
{
    struct trail *trail = &search->trails[hint->entry];
    return append(&trail->hints, &trail->hint_count, &hint->point, error);
}

static enum search_step choose(struct search *search, struct allowance left,
                               struct proposal *proposal, struct error *error)
{
    for (size_t i = 0; i < search->trail_count; i++) {
        const struct trail *trail = &search->trails[i];
        if (trail->has_untuned && !point_set_has(&trail->proposed, &trail->untuned)) {
            *proposal = (struct proposal){i, trail->untuned};
            return SEARCH_PROPOSED;
        }
    }
    const struct strategy *strategy = search->options.strategy;
    return strategy->untuned_only ? SEARCH_DONE : strategy->propose(search, left, proposal, error);
}

enum search_step search_propose(struct search *search, struct allowance left,
                                struct proposal *proposal, struct error *error)
{
    enum search_step step = choose(search, left, proposal, error);
    if (step != SEARCH_PROPOSED)
        return step;
    struct trail *trail = &search->trails[proposal->entry];
    bool noted = point_set_add(&trail->proposed, &proposal->point, error) &&
                 append(&trail->open, &trail->open_count, &proposal->point, error);
    return noted ? SEARCH_PROPOSED : SEARCH_FAILED;
}

bool search_report(struct search *search, size_t entry, const struct observation *observation,
                   struct error *error)
{
    struct trail *trail = &search->trails[entry];
    struct observation *grown =
        array_grow(trail->observations, trail->observation_count, sizeof *grown, error);
    if (!grown)
        return false;
    trail->observations = grown;
    trail->observations[trail->observation_count++] = *observation;
    trail->best_us = fmin(trail->best_us, observation->time_us);
    for (size_t i = 0; i < trail->open_count; i++)
        if (point_equal(&trail->open[i], &observation->point))
            trail->open[i] = trail->open[--trail->open_count];
    return point_set_add(&trail->proposed, &observation->point, error);
}

bool trail_walk(struct trail *trail, struct point *point)
{
    /* The cursor stays on the point returned, as the caller may not propose it. */
    if (!trail->walking)
        trail->spent = space_first(trail->space, &trail->cursor) != WALK_FOUND;
    trail->walking = true;
    while (!trail->spent && point_set_has(&trail->proposed, &trail->cursor))
        trail->spent = space_next(trail->space, &trail->cursor) != WALK_FOUND;
    *point = trail->cursor;
    return !trail->spent;
}

bool trail_draw(struct trail *trail, struct rng *rng, struct point *point)
{
    for (int i = 0; i < MAX_REPEATED_DRAWS && !trail->walking; i++) {
        if (time_limit_passed(&trail->space->limit) || !space_sample(trail->space, rng, point))
            break;
        if (!point_set_has(&trail->proposed, point))
            return true;
    }
    return trail_walk(trail, point);
}
