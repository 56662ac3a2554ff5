/* A set of points. A zeroed `struct point_set` is empty and ready for use. */
#pragma once

#include "tuner/base/error.h"
#include "tuner/space/space.h"

struct point_set {
    uint64_t *hashes; /* 64 bits stand for a point: 100,000 points collide once in 10^9 sets */
    size_t capacity;
    size_t count;
};

bool point_set_has(const struct point_set *set, const struct point *point);
bool point_set_add(struct point_set *set, const struct point *point, struct error *error);
void point_set_free(struct point_set *set);
