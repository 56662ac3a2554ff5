#include "daemon/winners/shape_tree.h"

#include <math.h>
#include <stdlib.h>

/* Squared distances that differ by less than this count as equal. */
static const double rounding = 1e-9;

/* The root's cell is this wide, so that it holds every dim up to MAX_DIM. */
static const double widest_log = 32;

struct shape_node {
    uint32_t halves[2]; /* the nodes below and above `middle`; 0 for none */
    double middle;      /* of its cell, along the dim whose turn it is at its depth */
    double logs[MAX_DIMS];
};

struct tree_search {
    const struct shape_node *nodes;
    size_t dims, most, count;
    double origin[MAX_DIMS];
    double gaps[MAX_DIMS]; /* from the origin to the cell being searched, squared */
    double bound;
    struct neighbour *found; /* with room for twice `most` */
};

static void take_logs(const struct problem *problem, double *logs)
{
    for (size_t i = 0; i < problem->op->dim_count; i++)
        logs[i] = log2((double)problem->dims[i]);
}

static size_t next_dim(size_t dim, size_t dims)
{
    return dim + 1 < dims ? dim + 1 : 0;
}

bool shape_tree_add(struct shape_tree *tree, const struct problem *shape, struct error *error)
{
    if (!array_reserve(&tree->nodes, tree->count, error))
        return false;
    struct shape_node *nodes = tree->nodes;
    struct shape_node node = {0};
    double cells[MAX_DIMS][2];
    for (size_t i = 0; i < MAX_DIMS; i++)
        cells[i][0] = 0, cells[i][1] = widest_log;
    take_logs(shape, node.logs);
    size_t dim = 0;
    for (size_t at = 0; at < tree->count; dim = next_dim(dim, shape->op->dim_count)) {
        bool is_above = node.logs[dim] >= nodes[at].middle;
        cells[dim][!is_above] = nodes[at].middle;
        if (!nodes[at].halves[is_above])
            nodes[at].halves[is_above] = (uint32_t)tree->count;
        at = nodes[at].halves[is_above];
    }
    node.middle = (cells[dim][0] + cells[dim][1]) / 2;
    nodes[tree->count++] = node;
    return true;
}

void shape_tree_free(struct shape_tree *tree)
{
    free(tree->nodes);
    *tree = (struct shape_tree){0};
}

static int nearest_first(const void *left, const void *right, void *context)
{
    const struct neighbour *a = left, *b = right;
    const struct tree_search *search = context;
    if (fabs(a->squared_distance - b->squared_distance) > rounding ||
        (a->squared_distance > 0) != (b->squared_distance > 0))
        return a->squared_distance < b->squared_distance ? -1 : 1;
    const double *x = search->nodes[a->index].logs, *y = search->nodes[b->index].logs;
    for (size_t i = 0; i < search->dims; i++)
        if (x[i] != y[i])
            return x[i] > y[i] ? -1 : 1;
    return 0;
}

static void sort_found(struct tree_search *search)
{
    qsort_r(search->found, search->count, sizeof *search->found, nearest_first, search);
}

/* Each time that the list fills, its worse half is dropped, and from then on only nearer shapes are
 * let in. */
static void consider(struct tree_search *search, size_t index)
{
    const double *logs = search->nodes[index].logs;
    double sum = 0;
    for (size_t i = 0; i < search->dims; i++)
        sum += (logs[i] - search->origin[i]) * (logs[i] - search->origin[i]);
    if (sum > search->bound)
        return;
    search->found[search->count++] = (struct neighbour){sum, index};
    if (search->count == 2 * search->most) {
        sort_found(search);
        search->count = search->most;
        search->bound = search->found[search->most - 1].squared_distance + rounding;
    }
}

/* Searches a node's cell. `gap` is the sum of `gaps`. The recursion is no deeper than the number of
 * bits that tell two shapes apart. */
static void search_cell(struct tree_search *search, size_t index, size_t dim, double gap)
{
    const struct shape_node *node = &search->nodes[index];
    double offset = search->origin[dim] - node->middle, outer = search->gaps[dim];
    size_t near = node->halves[offset >= 0], far = node->halves[offset < 0];
    if (near)
        search_cell(search, near, next_dim(dim, search->dims), gap);
    consider(search, index);
    gap += offset * offset - outer;
    if (far && gap <= search->bound) {
        search->gaps[dim] = offset * offset;
        search_cell(search, far, next_dim(dim, search->dims), gap);
        search->gaps[dim] = outer;
    }
}

struct neighbour *shape_tree_nearest(const struct shape_tree *tree, const struct problem *from,
                                     size_t most, struct error *error)
{
    struct tree_search search = {
        .nodes = tree->nodes, .dims = from->op->dim_count, .most = most, .bound = INFINITY};
    search.found = allocated(reallocarray(NULL, 2 * most, sizeof *search.found), error);
    if (!search.found)
        return NULL;
    take_logs(from, search.origin);
    search_cell(&search, 0, 0, 0);
    sort_found(&search);
    return search.found;
}

size_t shape_tree_nearest_of(const struct shape_tree *tree, const struct problem *from,
                             const uint32_t *indexes, size_t count)
{
    struct neighbour found[2] = {0};
    struct tree_search search = {.nodes = tree->nodes,
                                 .dims = from->op->dim_count,
                                 .most = 1,
                                 .bound = INFINITY,
                                 .found = found};
    take_logs(from, search.origin);
    for (size_t i = 0; i < count; i++)
        consider(&search, indexes[i]);
    return found[0].index;
}

size_t shape_tree_find(const struct shape_tree *tree, const struct problem *shape)
{
    size_t dims = shape->op->dim_count;
    double logs[MAX_DIMS] = {0};
    take_logs(shape, logs);
    for (size_t at = 0, dim = 0; at < tree->count; dim = next_dim(dim, dims)) {
        const struct shape_node *node = &tree->nodes[at];
        size_t equal = 0;
        while (equal < dims && node->logs[equal] == logs[equal])
            equal++;
        if (equal == dims)
            return at;
        if (!(at = node->halves[logs[dim] >= node->middle]))
            break;
    }
    return tree->count;
}
