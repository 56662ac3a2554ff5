/* The untried legal points among which the model chooses, each with its forecast. The pool lasts
 * from one choice to the next. Each time it gains a few points: random ones, neighbours of the
 * fastest trials and neighbours of its own best. When it is full, it drops the least promising. */
#pragma once

#include "tuner/search/training_set.h"

enum { POOL_SIZE = 1024 };

struct scored_point {
    struct point point;
    double gain; /* the expected improvement; above 0 */
    struct forecast *forecast;
};

/* Starts zeroed. */
struct pool {
    struct scored_point prospects[POOL_SIZE];
    size_t count;
    struct point_set members;
    struct forecast forecasts[POOL_SIZE];
};

/* What a pool is stocked from. */
struct pool_source {
    const struct subspace_history *subspace_history;
    const struct record *record;
    const struct model_settings *settings;
    struct rng *rng;
    bool afresh; /* the record's process was rebuilt */
};

/* Drops what has been proposed, adds points, and rates them all. It may leave the pool empty
 * although the space is not spent. */
bool pool_refresh(struct pool *pool, const struct pool_source *source, struct error *error);

/* Empties it, and frees what it has allocated. */
void pool_clear(struct pool *pool);
