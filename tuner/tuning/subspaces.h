/* The subspaces that a plan searches. There is one for each kernel or, where the plan's `by` names
 * some knobs, one for each combination of their values. Each has its best reported. */
#pragma once

#include "tuner/tuning/tuning.h"

struct subspace {
    struct kernel_space *space; /* owned by the list */
    double best_us;             /* INFINITY until one of its candidates passes */
    double check_s;             /* how long it took to check that best */
};

/* A zeroed list is empty. Its `limit` must be set before a kernel is added. */
struct subspace_list {
    struct subspace *items;
    size_t count;
    struct time_limit limit; /* for the work of adding a kernel */
    size_t configs;          /* in all, if the plan's strategy lists them */
};

enum subspaces_result {
    SUBSPACES_ADDED,
    SUBSPACES_NONE, /* The kernel has no legal config, and the error says why. */
    SUBSPACES_FAILED,
};

enum subspaces_result subspaces_add(struct subspace_list *list, const struct tuning_plan *plan,
                                    const struct kernel *kernel, struct error *error);
void subspaces_free(struct subspace_list *list);
