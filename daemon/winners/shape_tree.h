/* A k-d tree of one op's shapes, by the logarithms of their dims. Each node halves its cell
 * wherever its own shape lies, so shapes that come in order do not make the tree deep. */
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

/* The `most` nearest, which must be from 1 to the tree's count: `from` itself first if it is there,
 * then by distance, and of two as near, the larger. The caller frees them. */
struct neighbour *shape_tree_nearest(const struct shape_tree *tree, const struct problem *from,
                                     size_t most, struct error *error);

/* The first of these shapes in that same order. There must be at least one. */
size_t shape_tree_nearest_of(const struct shape_tree *tree, const struct problem *from,
                             const uint32_t *indexes, size_t count);

/* The index of this very shape; the tree's count if it is not there. */
size_t shape_tree_find(const struct shape_tree *tree, const struct problem *shape);
