#include "daemon/request/problem_grid.h"

#include "daemon/request/fields.h"
#include "daemon/request/workloads.h"

/* Reads one value or a list of them, for an option or, if `option` is NULL, for the dtype. A field
 * that is absent has its default as its one value. */
static bool read_values(const struct op *op, const struct op_option *option, const cJSON *request,
                        struct arena *arena, struct sequence *sequence, struct error *error)
{
    const cJSON *json = json_member(request, option ? option->name : "dtype");
    if (json && json_count(json) == 0)
        return fail_mismatch(error, json, json->string, "a value or a list of values");
    sequence->count = json ? json_count(json) : 1;
    if (!(sequence->values = arena_array(arena, sequence->count, sizeof(int64_t), error)))
        return false;
    const cJSON *item = json_first(json);
    for (size_t i = 0; i < sequence->count; i++, item = json_next(json, item)) {
        enum type dtype = TYPE_F32;
        if (option ? !fields_option(option, item, &sequence->values[i], error)
                   : !fields_dtype(op, item, &dtype, error))
            return false;
        if (!option)
            sequence->values[i] = dtype;
    }
    return true;
}

static bool read_shapes(struct problem_grid *grid, const cJSON *json, size_t longest,
                        struct arena *arena, struct error *error)
{
    static const char wanted[] = "a list of objects, each with the op's dims";
    const char *dims[MAX_DIMS + 1] = {0};
    for (size_t i = 0; i < grid->op->dim_count; i++)
        dims[i] = grid->op->dims[i].name;
    if (json_count(json) == 0)
        return fail_mismatch(error, json, "shapes", wanted);
    if (json_count(json) > longest)
        return fail(error, ERROR_LIMIT, "shapes",
                    "\"shapes\" has more entries than the limit of %zu: give fewer", longest);
    grid->shapes = arena_array(arena, json_count(json), sizeof *grid->shapes, error);
    for (const cJSON *item = json_first(json); grid->shapes && item; item = json_next(json, item)) {
        struct problem *shape = &grid->shapes[grid->shape_count++];
        if (!cJSON_IsObject(item))
            return fail_mismatch(error, item, "shapes", wanted);
        *shape = problem_of(grid->op, (enum type)grid->dtypes.values[0]);
        if (!json_only_keys(item, dims, error) || !fields_shape(item, shape, error))
            return fail_at(error, "shapes[%zu]", grid->shape_count - 1);
        /* A default may depend on the dtype or an option, so it is worked out for each problem. */
        for (size_t i = 0; dims[i]; i++)
            shape->dims[i] *= json_member(item, dims[i]) != NULL;
    }
    return grid->shapes != NULL;
}

bool problem_grid_read(struct problem_grid *grid, const struct op *op, const cJSON *json,
                       size_t longest, struct arena *arena, struct error *error)
{
    int64_t *default_dim = arena_array(arena, 1, sizeof *default_dim, error);
    const cJSON *shapes = json_member(json, "shapes");
    struct sequence_bounds bounds = {1, MAX_DIM, longest, false};
    *grid = (struct problem_grid){.op = op};
    if (!default_dim ||
        !json_boolean(workloads_field(json, op, "together"), "together", &bounds.is_span, error) ||
        !read_values(op, NULL, json, arena, &grid->dtypes, error))
        return false;
    for (size_t i = 0; i < op->option_count; i++)
        if (!read_values(op, &op->options[i], json, arena, &grid->options[i], error))
            return false;
    for (size_t i = 0; i < op->dim_count; i++) {
        const char *name = op->dims[i].name;
        const cJSON *dim = json_member(json, name);
        if (dim && shapes)
            return fail(error, ERROR_INVALID, name,
                        "\"shapes\" stands in place of the dims: move \"%s\" into each shape",
                        name);
        grid->dims[i] = (struct sequence){default_dim, 1};
        if (dim && !sequence_read(dim, name, &bounds, arena, &grid->dims[i], error))
            return false;
    }
    return !shapes || read_shapes(grid, shapes, longest, arena, error);
}

double problem_grid_shape_count(const struct problem_grid *grid)
{
    double count = grid->shapes ? (double)grid->shape_count : 1;
    for (size_t i = 0; i < grid->op->dim_count; i++)
        count *= (double)grid->dims[i].count;
    return count;
}

double problem_grid_size(const struct problem_grid *grid)
{
    double size = (double)grid->dtypes.count * problem_grid_shape_count(grid);
    for (size_t i = 0; i < grid->op->option_count; i++)
        size *= (double)grid->options[i].count;
    return size;
}

/* Takes the lowest digit off an index whose digits each have their own base. */
static size_t take_digit(size_t *index, size_t base)
{
    size_t digit = *index % base;
    *index /= base;
    return digit;
}

bool problem_grid_at(const struct problem_grid *grid, size_t index, struct problem *problem,
                     struct error *error)
{
    *problem = problem_of(grid->op, TYPE_F32);
    for (size_t i = grid->op->dim_count; i-- > 0;)
        problem->dims[i] = grid->dims[i].values[take_digit(&index, grid->dims[i].count)];
    if (grid->shapes)
        *problem = grid->shapes[take_digit(&index, grid->shape_count)];
    for (size_t i = grid->op->option_count; i-- > 0;)
        problem->options[i] = grid->options[i].values[take_digit(&index, grid->options[i].count)];
    problem->dtype = (enum type)grid->dtypes.values[index];
    return problem_complete(problem, error);
}

const char *problem_grid_largest_field(const struct problem_grid *grid,
                                       const struct problem *problem)
{
    const char *field = grid->shapes ? "shapes" : "op";
    int64_t largest = 0;
    for (size_t i = 0; i < grid->op->dim_count; i++) {
        if (grid->dims[i].values[0] != 0 && problem->dims[i] > largest) {
            largest = problem->dims[i];
            field = grid->op->dims[i].name;
        }
    }
    return field;
}
