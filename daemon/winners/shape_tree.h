/* A k-d tree of one op's shapes, by the logarithms of their dims. Each node splits its cell at the
 * middle and not at its own shape, so shapes that are added in order do not make the tree deep. It
 * does no locking, and fails only if memory runs out. */
#pragma once

#include "tuner/catalog/problem.h"

struct shape_tree { /* empty when zeroed */
    struct shape_node *nodes;
    size_t count;
};

struct neighbour {
    double squared_distance;
    size_t index; /* in the order of adding */
};

bool shape_tree_add(struct shape_tree *tree, const struct problem *shape, struct error *error);
void shape_tree_free(struct shape_tree *tree);

/* Returns the `most` nearest shapes, which must be from 1 to the tree's count. `from` itself is
 * first if it is there, and of two that are equally near, the larger is first. The caller frees
 * them. */
struct neighbour *shape_tree_nearest(const struct shape_tree *tree, const struct problem *from,
                                     size_t most, struct error *error);

/* Returns the one of `indexes` that is first in that same order. There must be at least one. */
size_t shape_tree_nearest_of(const struct shape_tree *tree, const struct problem *from,
                             const uint32_t *indexes, size_t count);

/* Returns the index of exactly this shape, or the tree's count if it is not there. */
size_t shape_tree_find(const struct shape_tree *tree, const struct problem *shape);
