/* The problems of a request: its dtypes, shapes and options, multiplied out. */
#pragma once

#include "daemon/request/sequence.h"
#include "tuner/catalog/problem.h"

struct problem_grid {
    const struct op *op;
    struct sequence dtypes;
    struct sequence options[MAX_OPTIONS];
    struct sequence dims[MAX_DIMS]; /* a lone 0 for a dim that takes its default */
    struct problem *shapes;         /* in place of the dims; may be NULL */
    size_t shape_count;
};

/* The grid lives in the arena. `longest` bounds each list. */
bool problem_grid_read(struct problem_grid *grid, const struct op *op, const cJSON *json,
                       size_t longest, struct arena *arena, struct error *error);

double problem_grid_shape_count(const struct problem_grid *grid);
double problem_grid_size(const struct problem_grid *grid);

/* The dtype changes slowest, and the last dim fastest. */
bool problem_grid_at(const struct problem_grid *grid, size_t index, struct problem *problem,
                     struct error *error);

/* The field that the problem's largest dim was given in. */
const char *problem_grid_largest_field(const struct problem_grid *grid,
                                       const struct problem *problem);
