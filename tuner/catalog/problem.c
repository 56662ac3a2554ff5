#include "tuner/catalog/problem.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

struct problem problem_of(const struct op *op, enum type dtype)
{
    struct problem problem = {.op = op, .dtype = dtype};
    for (size_t i = 0; i < op->option_count; i++)
        problem.options[i] = op->options[i].fallback;
    return problem;
}

void problem_fill_slots(const struct problem *problem, struct value *slots)
{
    const struct op *op = problem->op;
    const struct type_info *dtype = type_info(problem->dtype);
    slots[SLOT_DTYPE].number = 0;
    text_copy(slots[SLOT_DTYPE].name, NAME_SIZE, dtype->name);
    slots[SLOT_DTYPE_BYTES] = (struct value){.number = (int64_t)dtype->bytes};
    for (size_t i = 0; i < op->dim_count; i++)
        slots[SLOT_DIMS + i] = (struct value){.number = problem->dims[i]};
    for (size_t i = 0; i < op->option_count; i++)
        slots[SLOT_DIMS + op->dim_count + i] = (struct value){.number = problem->options[i]};
}

static bool take_default(struct problem *problem, size_t index, struct error *error)
{
    const struct dim *dim = &problem->op->dims[index];
    struct value slots[MAX_VARIABLES];
    problem_fill_slots(problem, slots);
    int64_t *size = &problem->dims[index];
    if (!expr_integer(dim->fallback, slots, size, error))
        return fail_at(error, "the default of \"%s\"", dim->name);
    return (*size >= 1 && *size <= MAX_DIM) ||
           fail(error, ERROR_INVALID, dim->name,
                "\"%s\" defaults to %s, which is %" PRId64 " here: give it a value from 1 to %d",
                dim->name, expr_text(dim->fallback), *size, MAX_DIM);
}

bool problem_complete(struct problem *problem, struct error *error)
{
    const struct op *op = problem->op;
    for (size_t i = 0; i < op->dim_count; i++)
        if (problem->dims[i] == 0 && !op->dims[i].fallback)
            return fail(error, ERROR_MISSING, op->dims[i].name,
                        "\"%s\" is missing: %s needs this size, for example 1024", op->dims[i].name,
                        op->name);
    for (size_t i = 0; i < op->dim_count; i++)
        if (problem->dims[op->default_order[i]] == 0 &&
            !take_default(problem, op->default_order[i], error))
            return false;
    return true;
}

bool problem_equal(const struct problem *a, const struct problem *b)
{
    return a->op == b->op && a->dtype == b->dtype &&
           memcmp(a->dims, b->dims, sizeof a->dims) == 0 &&
           memcmp(a->least, b->least, sizeof a->least) == 0 &&
           memcmp(a->options, b->options, sizeof a->options) == 0;
}

bool problem_is_span(const struct problem *problem)
{
    static const int64_t none[MAX_DIMS];
    return memcmp(problem->least, none, sizeof none) != 0;
}

void problem_widen(struct problem *span, const struct problem *other)
{
    for (size_t i = 0; i < span->op->dim_count; i++) {
        int64_t least = MIN(problem_least(span, i), problem_least(other, i));
        span->dims[i] = MAX(span->dims[i], other->dims[i]);
        span->least[i] = least < span->dims[i] ? least : 0;
    }
}

bool problem_overlaps(const struct problem *a, const struct problem *b)
{
    for (size_t i = 0; i < a->op->dim_count; i++)
        if (problem_least(a, i) > b->dims[i] || problem_least(b, i) > a->dims[i])
            return false;
    return true;
}

struct problem problem_in_span(const struct problem *span, const int64_t *dims)
{
    struct problem shape = *span;
    for (size_t i = 0; i < span->op->dim_count; i++) {
        shape.varying |= span->least[i] ? 1U << i : 0;
        shape.dims[i] = dims[i];
        shape.least[i] = 0;
    }
    return shape;
}

double problem_squared_distance(const struct problem *problem, const int64_t *dims)
{
    double sum = 0;
    for (size_t i = 0; i < problem->op->dim_count; i++) {
        int64_t nearest = MIN(problem->dims[i], MAX(problem_least(problem, i), dims[i]));
        double octaves = nearest == dims[i] ? 0 : log2((double)nearest / (double)dims[i]);
        sum += octaves * octaves;
    }
    return sum;
}

bool problem_read_dim(const char *text, int64_t *least, int64_t *greatest)
{
    char *end = NULL;
    *least = *greatest = strtoll(text, &end, 10);
    end += strspn(end, " ");
    if (strncmp(end, "..", 2) == 0)
        *greatest = strtoll(end + 2, &end, 10);
    bool is_valid =
        !end[strspn(end, " ")] && 1 <= *least && *least <= *greatest && *greatest <= MAX_DIM;
    *least = *least < *greatest ? *least : 0;
    return is_valid;
}

static bool evaluate(const struct expr *expr, double real, const struct value *slots, double *value,
                     struct error *error)
{
    int64_t integer = 0;
    if (!expr_integer(expr, slots, &integer, error))
        return false;
    *value = expr ? (double)integer : real;
    return true;
}

static bool set_scalar(const struct arg *arg, const struct value *slots, struct operand *operand,
                       struct error *error)
{
    operand->integer = (int64_t)arg->real;
    if (!expr_integer(arg->amount, slots, &operand->integer, error))
        return false;
    operand->value = arg->amount ? (double)operand->integer : arg->real;
    return type_holds(operand->type, operand->value) ||
           fail(error, ERROR_INVALID, NULL, "its value %.17g does not fit its type, %s",
                operand->value, type_info(operand->type)->c_name);
}

static bool set_range(const struct arg *arg, const struct value *slots, struct operand *operand,
                      struct error *error)
{
    const struct type_info *type = type_info(operand->type);
    double least = 0, greatest = 0;
    if (!evaluate(arg->range_exprs[0], arg->range[0], slots, &least, error) ||
        !evaluate(arg->range_exprs[1], arg->range[1], slots, &greatest, error))
        return false;
    operand->has_range = true;
    operand->least = type->is_integer ? ceil(least) : least;
    operand->greatest = type->is_integer ? floor(greatest) : greatest;
    if (operand->least > operand->greatest)
        return fail(error, ERROR_INVALID, NULL, "its range, %.17g to %.17g, holds no %s", least,
                    greatest, type->c_name);
    return (type_holds(operand->type, operand->least) &&
            type_holds(operand->type, operand->greatest)) ||
           fail(error, ERROR_INVALID, NULL, "its range, %.17g to %.17g, does not fit its type, %s",
                least, greatest, type->c_name);
}

static bool set_shape(const struct arg *arg, const struct value *slots, struct operand *operand,
                      struct error *error)
{
    int64_t transposed = 0, length = 0;
    if (!expr_integer(arg->transposed, slots, &transposed, error))
        return false;
    size_t axes = operand->axis_count = arg->axis_count;
    for (size_t i = 0; i < axes; i++) {
        const struct expr *axis = arg->shape[transposed && i + 2 >= axes ? 2 * axes - 3 - i : i];
        if (!expr_integer(axis, slots, &length, error))
            return false;
        if (length < 0)
            return fail(error, ERROR_INVALID, NULL, "its axis \"%.200s\" would be %" PRId64 " long",
                        expr_text(axis), length);
        operand->shape[i] = (size_t)length;
    }
    int64_t leading_dim = length;
    if (!expr_integer(arg->leading_dim, slots, &leading_dim, error))
        return false;
    if (leading_dim < length)
        return fail(error, ERROR_INVALID, NULL,
                    "its leading_dim is %" PRId64 ", but a row has %" PRId64 " elements",
                    leading_dim, length);
    operand->padding = (size_t)(leading_dim - length);
    return true;
}

static bool set_buffer(const struct arg *arg, const struct value *slots, struct operand *operand,
                       struct error *error)
{
    int64_t count = 0;
    if (!set_shape(arg, slots, operand, error) || !expr_integer(arg->amount, slots, &count, error))
        return false;
    if (count < 0)
        return fail(error, ERROR_INVALID, NULL, "it would have %" PRId64 " elements for this shape",
                    count);
    operand->count = (size_t)count;
    operand->data = arg->data.id;
    operand->answer = arg->answer.id;
    if (!arg->has_shape)
        operand->shape[operand->axis_count++] = operand->count;
    operand->align = MAX(arg->align, type_info(operand->type)->bytes);
    return !arg->has_range || count == 0 || set_range(arg, slots, operand, error);
}

bool problem_layout(const struct problem *problem, bool awkward, struct layout *layout,
                    struct error *error)
{
    const struct op *op = problem->op;
    struct value slots[MAX_VARIABLES];
    problem_fill_slots(problem, slots);
    slots[op_slot_count(op)] = (struct value){.number = awkward};
    memset(layout, 0, sizeof *layout);
    for (; layout->count < op->arg_count; layout->count++) {
        const struct arg *arg = &op->args[layout->count];
        struct operand *operand = &layout->operands[layout->count];
        text_copy(operand->name, sizeof operand->name, arg->name);
        operand->type = arg->types[problem->dtype];
        operand->role = arg->role;
        if (arg->role == ROLE_SCALAR ? !set_scalar(arg, slots, operand, error)
                                     : !set_buffer(arg, slots, operand, error))
            return fail_at(error, "argument \"%s\" of %s", arg->name, op->name);
    }
    return true;
}

/* Lists the distinct values of a scalar, with the one that it has now first. */
static size_t list_values(const struct arg *arg, const struct operand *now,
                          const struct operand *timed, double *values)
{
    size_t count = 0;
    values[count++] = now->value;
    for (size_t i = 0; i <= arg->also_count; i++) {
        double value = i ? arg->also[i - 1] : timed->value;
        bool is_new = type_holds(now->type, value);
        for (size_t j = 0; j < count; j++)
            is_new &= values[j] != value;
        if (is_new)
            values[count++] = value;
    }
    return count;
}

bool problem_mix_scalars(const struct problem *problem, size_t index, struct layout *layout)
{
    struct layout timed;
    struct error ignored;
    if (!problem_layout(problem, false, &timed, &ignored))
        return false;
    for (size_t i = 0; i < layout->count; i++) {
        const struct arg *arg = &problem->op->args[i];
        struct operand *operand = &layout->operands[i];
        bool is_factor = !type_info(operand->type)->is_integer || strcmp(arg->type_name, "T") == 0;
        if (arg->role != ROLE_SCALAR || !(is_factor || arg->also_count))
            continue;
        double values[MAX_OTHER_VALUES + 2];
        size_t count = list_values(arg, operand, &timed.operands[i], values);
        if (index % count > 0) {
            operand->value = values[index % count];
            operand->integer = (int64_t)operand->value;
        }
        index /= count;
    }
    return index == 0;
}

static double count_of(const struct problem *problem, const struct expr *expr)
{
    struct value slots[MAX_VARIABLES];
    problem_fill_slots(problem, slots);
    int64_t count = 0;
    struct error ignored;
    return expr && expr_integer(expr, slots, &count, &ignored) ? (double)count : (double)NAN;
}

double problem_flops(const struct problem *problem)
{
    return count_of(problem, problem->op->flops);
}

double problem_bytes(const struct problem *problem)
{
    return count_of(problem, problem->op->bytes);
}

double problem_effort(const struct problem *problem)
{
    struct layout layout;
    struct error ignored;
    double held_bytes =
        problem_layout(problem, false, &layout, &ignored) ? layout_bytes(&layout) : 0;
    return fmax(held_bytes, fmax(problem_flops(problem), problem_bytes(problem)));
}

bool problem_halve(struct problem *problem)
{
    /* Short dims are left alone: they are often a filter's width or a block's, not a size. */
    int64_t longest = 1;
    for (size_t i = 0; i < problem->op->dim_count; i++)
        longest = MAX(longest, problem->dims[i]);
    for (size_t i = 0; i < problem->op->dim_count; i++)
        if (problem->dims[i] > MAX(1, longest / 4))
            problem->dims[i] /= 2;
    return longest > 1;
}

struct label problem_label(const struct problem *problem)
{
    const struct op *op = problem->op;
    struct label label;
    text_format(label.text, sizeof label.text, "%s %s", op->name, type_info(problem->dtype)->name);
    for (size_t i = 0; i < op->dim_count; i++) {
        text_append(label.text, sizeof label.text, " %s=%" PRId64, op->dims[i].name,
                    problem_least(problem, i));
        if (problem->least[i])
            text_append(label.text, sizeof label.text, "..%" PRId64, problem->dims[i]);
    }
    for (size_t i = 0; i < op->option_count; i++)
        if (problem->options[i] != op->options[i].fallback)
            text_append(label.text, sizeof label.text, " %s=%" PRId64, op->options[i].name,
                        problem->options[i]);
    return label;
}
