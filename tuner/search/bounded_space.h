/* A view of a space that tests only so many rules, and then refuses every point. It bounds the time
 * of sampling and counting where legal points are rare, and does so without a clock, so that a
 * search can be repeated. */
#pragma once

#include "tuner/space/space.h"

/* It points into itself, and must not be copied. */
struct bounded_space {
    struct space view;
    const struct space *space;
    long tests_left;
};

void bounded_space_start(struct bounded_space *bounded, const struct space *space, long tests);

/* The number of legal points: exact if they are quick to count, and else an estimate. */
double bounded_space_count(const struct space *space, struct rng *rng);
