/* The spaces that a plan searches: one for each kernel or, where the plan reports knobs separately,
 * one for each combination of their values. */
#pragma once

#include "tuner/tuning/tuning.h"

/* Of one kernel. */
enum { MAX_BY_COMBINATIONS = 256 };

/* A zeroed one is empty. Its `limit` must be set before a kernel is added. */
struct subspace_spaces {
    struct kernel_space **items;
    size_t count;
    struct time_limit limit; /* for the work of adding a kernel */
    size_t configs;          /* in all, if the plan's strategy lists them */
};

enum subspaces_result {
    SUBSPACES_ADDED,
    SUBSPACES_NONE, /* the kernel has no legal config, and the error says why */
    SUBSPACES_FAILED,
};

enum subspaces_result subspace_spaces_add(struct subspace_spaces *spaces,
                                          const struct tuning_plan *plan,
                                          const struct kernel *kernel, struct error *error);

/* Sets the time limit of every space that has been added. */
void subspace_spaces_limit(struct subspace_spaces *spaces, struct time_limit limit);
void subspace_spaces_free(struct subspace_spaces *spaces);
