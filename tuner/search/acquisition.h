/* The choice of one point from a rated pool. Where time is short, it weighs a point's expected gain
 * against its cost, which is far lower if its build exists. */
#pragma once

#include "tuner/search/cost_stats.h"
#include "tuner/search/pool.h"

struct acquisition_context {
    const struct search *search;
    size_t subspace;
    const struct cost_stats *costs;
    double left_s;
};

/* The pool is not empty. */
const struct scored_point *acquisition_choose(const struct pool *pool,
                                              const struct acquisition_context *context);
