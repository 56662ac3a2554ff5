/* How the allowance is shared between kernels, and when there is nothing left to gain. */
#pragma once

#include "tuner/search/cost_stats.h"

/* What one subspace has spent, and how large it is. */
struct subspace_budget {
    const struct subspace_history *history;
    struct cost_stats costs;
    double size; /* its legal points; 0 until its first turn */
};

/* The kernel that is furthest behind its share, among those with points left and, if `may_settle`,
 * with something to gain. It is `count` if there is none. */
size_t budget_split_next(const struct subspace_budget *budgets, size_t count, struct allowance left,
                         bool may_settle);

/* Whether the time left is enough for every point that has not been proposed. */
bool budget_split_covers_all(const struct subspace_budget *budgets, size_t count, double left_s);
