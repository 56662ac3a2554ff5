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
    struct search *search =
        calloc(1, sizeof *search + entry_count * sizeof(struct subspace_history));
    if (!allocated(search, error))
        return NULL;
    search->options = *options;
    search->rng = (struct rng){options->seed};
    search->trails = (struct subspace_history *)(search + 1);
    search->subspace_history_count = entry_count;
    for (size_t i = 0; i < entry_count; i++) {
        struct subspace_history *subspace_history = &search->trails[i];
        subspace_history->space = entries[i].space;
        subspace_history->best_us = INFINITY;
        subspace_history->has_untuned = entries[i].untuned != NULL;
        if (subspace_history->has_untuned)
            subspace_history->untuned = *entries[i].untuned;
    }
    return search;
}

void search_free(struct search *search)
{
    if (!search)
        return;
    if (search->state)
        search->options.strategy->free_state(search->state);
    for (size_t i = 0; i < search->subspace_history_count; i++) {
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
    struct subspace_history *subspace_history = &search->trails[hint->entry];
    return append(&subspace_history->hints, &subspace_history->hint_count, &hint->point, error);
}

static enum search_step choose(struct search *search, struct allowance left,
                               struct proposal *proposal, struct error *error)
{
    for (size_t i = 0; i < search->subspace_history_count; i++) {
        const struct subspace_history *subspace_history = &search->trails[i];
        if (subspace_history->has_untuned &&
            !point_set_has(&subspace_history->proposed, &subspace_history->untuned)) {
            *proposal = (struct proposal){i, subspace_history->untuned};
            return SEARCH_PROPOSED;
        }
    }
    const struct strategy *strategy = search->options.strategy;
    return strategy->defaults_only ? SEARCH_DONE : strategy->propose(search, left, proposal, error);
}

enum search_step search_propose(struct search *search, struct allowance left,
                                struct proposal *proposal, struct error *error)
{
    enum search_step step = choose(search, left, proposal, error);
    if (step != SEARCH_PROPOSED)
        return step;
    struct subspace_history *subspace_history = &search->trails[proposal->entry];
    bool noted =
        point_set_add(&subspace_history->proposed, &proposal->point, error) &&
        append(&subspace_history->open, &subspace_history->open_count, &proposal->point, error);
    return noted ? SEARCH_PROPOSED : SEARCH_FAILED;
}

bool search_report(struct search *search, size_t entry, const struct observation *observation,
                   struct error *error)
{
    struct subspace_history *subspace_history = &search->trails[entry];
    struct observation *grown = array_grow(
        subspace_history->observations, subspace_history->observation_count, sizeof *grown, error);
    if (!grown)
        return false;
    subspace_history->observations = grown;
    subspace_history->observations[subspace_history->observation_count++] = *observation;
    subspace_history->best_us = fmin(subspace_history->best_us, observation->time_us);
    for (size_t i = 0; i < subspace_history->open_count; i++)
        if (point_equal(&subspace_history->open[i], &observation->point))
            subspace_history->open[i] = subspace_history->open[--subspace_history->open_count];
    return point_set_add(&subspace_history->proposed, &observation->point, error);
}

bool subspace_history_walk(struct subspace_history *subspace_history, struct point *point)
{
    /* The cursor stays on the point returned, as the caller may not propose it. */
    if (!subspace_history->walking)
        subspace_history->spent =
            space_first(subspace_history->space, &subspace_history->cursor) != WALK_FOUND;
    subspace_history->walking = true;
    while (!subspace_history->spent &&
           point_set_has(&subspace_history->proposed, &subspace_history->cursor))
        subspace_history->spent =
            space_next(subspace_history->space, &subspace_history->cursor) != WALK_FOUND;
    *point = subspace_history->cursor;
    return !subspace_history->spent;
}

bool subspace_history_draw(struct subspace_history *subspace_history, struct rng *rng,
                           struct point *point)
{
    for (int i = 0; i < MAX_REPEATED_DRAWS && !subspace_history->walking; i++) {
        if (time_limit_passed(&subspace_history->space->limit) ||
            !space_sample(subspace_history->space, rng, point))
            break;
        if (!point_set_has(&subspace_history->proposed, point))
            return true;
    }
    return subspace_history_walk(subspace_history, point);
}
