/* The spaces that a plan searches: one for each kernel or, where the plan reports knobs separately,
 * one for each combination of their values. */
#pragma once

#include "tuner/tuning/tuning.h"

/* Of one kernel. */
enum { MAX_BY_COMBINATIONS = 256 };

/* A zeroed one is empty. Its `limit` must be set before a kernel is added. */
struct lane_spaces {
    struct kernel_space **items;
    size_t count;
    struct time_limit limit; /* for the work of adding a kernel */
    size_t configs;          /* in all, if the plan's strategy lists them */
};

enum lanes_result {
    LANES_ADDED,
    LANES_NONE, /* the kernel has no legal config, and the error says why */
    LANES_FAILED,
};

enum lanes_result lane_spaces_add(struct lane_spaces *spaces, const struct tuning_plan *plan,
                                  const struct kernel *kernel, struct error *error);

/* Sets the time limit of every space that has been added. */
void lane_spaces_limit(struct lane_spaces *spaces, struct time_limit limit);
void lane_spaces_free(struct lane_spaces *spaces);
