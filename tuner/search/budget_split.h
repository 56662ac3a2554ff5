/* How the allowance is shared between kernels, and when there is nothing left to gain. */
#pragma once

#include "tuner/search/cost_stats.h"

/* One kernel in the contest. */
struct subspace_budget {
    const struct subspace_history *subspace_history;
    struct cost_stats cost_stats;
    double size; /* its legal points; 0 until its first turn */
};

/* The kernel that is furthest behind its share, among those with points left and, if `may_settle`,
 * with something to gain. `count` if there is none. */
size_t share_next(const struct subspace_budget *stakes, size_t count, struct allowance left,
                  bool may_settle);

/* Whether the time left is enough for every point that has not been proposed. */
bool share_covers_all(const struct subspace_budget *stakes, size_t count, double left_s);
