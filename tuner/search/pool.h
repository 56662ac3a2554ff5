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

/* A zeroed pool is empty. */
struct pool {
    struct scored_point points[POOL_SIZE];
    size_t count;
    struct point_set members;
    struct forecast forecasts[POOL_SIZE];
};

/* Drops what has been proposed, adds points, and rates them all. It may leave the pool empty
 * although the space is not spent. `afresh` is what training_set_update returned. */
bool pool_refresh(struct pool *pool, const struct subspace_history *history,
                  const struct training_set *training, const struct model_settings *settings,
                  struct rng *rng, bool afresh, struct error *error);

/* Empties it, and frees what it has allocated. */
void pool_clear(struct pool *pool);
