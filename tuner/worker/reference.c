#include "tuner/worker/reference.h"

#include <fenv.h>
#include <stdlib.h>
#include <sys/param.h>
#include <time.h>

#include "tuner/worker/elements.h"
#include "tuner/worker/inputs.h"
#include "tuner/worker/pool.h"

enum further_run { REDRAW_AS_TIMED, PERTURB_MUCH, REDRAW_ALIKE, PERTURB_LITTLE, KINDS_OF_RUN };

enum {
    MAX_FURTHER_RUNS = 4 * KINDS_OF_RUN,
    RUNS_BEFORE_COUNTING_TERMS = 1,
    SHORT_SUM = 256, /* The default tolerance covers the rounding of a sum of this many terms. */
};

/* Further runs of a slow reference stop after this much processor time. */
static const double further_limit_s = 1;
/* A value that an element has on other inputs counts as its size only up to this many times the
 * largest input. Otherwise a mask of -1e9 that falls on it by chance would excuse any error. */
static const double greatest_gain = 256;
/* However long a sum of the timed inputs is, it must be right to this share. */
static const double greatest_sum_error = 0.02;

static double processor_time_s(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static bool is_real_input(const struct operand *operand)
{
    return operand->role != ROLE_OUT && !type_info(operand->type)->is_integer;
}

static bool has_timed_values(const struct workspace *workspace)
{
    return workspace->workload.draw <= DRAW_ONE_CHANGED;
}

/* Answers, and a reference on the device, cannot be run further at all. */
static bool is_slow(const struct workspace *workspace)
{
    return !workspace->op->reference ||
           workspace->reference.run_s * MAX_FURTHER_RUNS > further_limit_s;
}

static double tolerance_of(const struct workspace *workspace, const struct operand *operand)
{
    double given = workspace->workload.tolerance;
    return given < 0 ? type_info(operand->type)->tolerance : given;
}

static size_t longest_input(const struct layout *layout)
{
    size_t longest = 0;
    for (const struct operand *each = layout->operands; each < layout->operands + layout->count;
         each++)
        longest = MAX(longest, each->role == ROLE_OUT ? 0 : each->count);
    return longest;
}

/* A reference that overflows has lost its result. One that underflows may have, unless its inputs
 * spread so widely that some results are bound to. */
static bool has_left_its_range(const struct workspace *workspace, int exceptions)
{
    enum draw draw = workspace->workload.draw;
    bool spreads =
        draw == DRAW_WIDE || draw == DRAW_MIXED || draw == DRAW_UPPER_HALF || draw == DRAW_MIDDLING;
    return !has_timed_values(workspace) &&
           exceptions & (FE_OVERFLOW | (spreads ? 0 : FE_UNDERFLOW));
}

static double complex value_at(const struct argument *argument, size_t at)
{
    return type_load(argument->operand->type, argument->buffer.data, at);
}

static double complex expected_at(const struct argument *argument, size_t at)
{
    return type_load(argument->operand->type, argument->expected.data, at);
}

static bool keep_output(const struct layout *layout, struct argument *argument, struct error *error)
{
    const struct operand *operand = argument->operand;
    if (!buffer_resize(&argument->expected, argument->buffer.bytes, error))
        return false;
    memcpy(argument->expected.data, argument->buffer.data, argument->buffer.bytes);
    argument->largest = elements_largest(operand, argument->expected.data);
    argument->terms = (double)longest_input(layout) / (double)MAX(operand->count, 1);
    for (size_t i = 0; !type_info(operand->type)->is_integer && i < operand->count; i++)
        if (isnan(magnitude(expected_at(argument, i))) &&
            element_is_poison(operand->type, argument->expected.data, i) &&
            !operand_is_padding(operand, i))
            return fail(error, ERROR_INVALID, NULL,
                        "the reference is wrong: %s was not written, or comes from outside the "
                        "buffers; one that is only partly written needs the role \"inout\"",
                        operand_element(operand, (ptrdiff_t)i).text);
    return true;
}

bool reference_run(struct workspace *workspace, struct error *error)
{
    const struct layout *layout = &workspace->workload.layout;
    double started_s = processor_time_s();
    pool_take_exceptions();
    if (workspace->op->reference)
        workspace->op->reference(workspace->values);
    int exceptions = workspace->op->reference ? pool_take_exceptions() : FE_INEXACT;
    for (size_t i = 0; i < layout->count; i++)
        if (*layout->operands[i].answer.hex &&
            !workspace_load_array(workspace, i, &layout->operands[i].answer, error))
            return false;
    if (!workspace_is_intact(workspace, error))
        return fail_at(error, "the reference is wrong");
    if (has_left_its_range(workspace, exceptions))
        return fail(error, ERROR_INVALID, NULL, "the reference overflows or underflows");
    bool has_number = false, has_element = false;
    for (size_t i = 0; i < layout->count; i++) {
        if (!operand_is_output(&layout->operands[i]))
            continue;
        if (!keep_output(layout, &workspace->arguments[i], error))
            return false;
        has_element |= layout->operands[i].count > 0;
        has_number |= !isnan(workspace->arguments[i].largest);
    }
    if (has_element && !has_number)
        return fail(
            error, ERROR_INVALID, NULL,
            "the reference gives nothing but NaN or infinity on random inputs, so no kernel "
            "can be checked: give the inputs a \"range\", or set them in an init");
    workspace->reference.has_run = true;
    workspace->reference.is_exact = !(exceptions & FE_INEXACT);
    workspace->reference.further_runs = 0;
    workspace->reference.further_s = 0;
    workspace->reference.run_s = processor_time_s() - started_s;
    return true;
}

/* Returns the spare workspace, filled as the main one was but for the draw and the seed. */
static struct workspace *fill_spare(struct workspace *workspace, enum draw draw, uint64_t seed,
                                    struct error *error)
{
    struct workspace **spare = &workspace->reference.spare;
    struct workload workload = workspace->workload;
    workload.draw = draw;
    workload.seed = seed;
    workload.position = POSITION_ALIGNED;
    if (!*spare && !(*spare = allocated(calloc(1, sizeof **spare), error)))
        return NULL;
    return workspace_fill(*spare, &workload, TIMED_ROUND, error) ? *spare : NULL;
}

static void *items_of(struct workspace *workspace, size_t index)
{
    struct argument *argument = &workspace->arguments[index];
    return argument->operand->role == ROLE_SCALAR ? (void *)&argument->value
                                                  : argument->buffer.data;
}

/* Describes a scalar as a buffer of one element, and a buffer as it is. */
static struct operand as_buffer(const struct workspace *workspace, size_t index)
{
    struct operand operand = workspace->workload.layout.operands[index];
    operand.count += operand.role == ROLE_SCALAR;
    return operand;
}

static double largest_input(struct workspace *workspace)
{
    double largest = 1;
    for (size_t i = 0; i < workspace->workload.layout.count; i++) {
        struct operand operand = as_buffer(workspace, i);
        if (is_real_input(&operand) || operand.role == ROLE_IN || operand.role == ROLE_INOUT)
            largest = fmax(largest, elements_largest(&operand, items_of(workspace, i)));
    }
    return largest;
}

/* Moves the real inputs by their type's tolerance over `divisor`. Whole numbers that the op chose
 * may be indices, and the last place of a 16-bit type is far coarser than the arithmetic on it. */
static void perturb(struct workspace *spare, double divisor, uint64_t seed)
{
    for (size_t i = 0; i < spare->workload.layout.count; i++) {
        struct operand operand = as_buffer(spare, i);
        const struct type_info *type = type_info(operand.type);
        bool is_chosen = operand.role == ROLE_SCALAR || spare->arguments[i].is_set_by_op;
        if (is_real_input(&operand) && type->bytes > 2 &&
            !(is_chosen && elements_are_whole_numbers(&operand, items_of(spare, i))))
            inputs_perturb(&operand, items_of(spare, i), type->tolerance / divisor,
                           seed * MAX_ARGS + i);
    }
}

/* How far an element of an output has moved in `spare`, the same output of the spare workspace. */
static double movement(const struct argument *output, const struct argument *spare, size_t at)
{
    return magnitude(value_at(spare, at) - expected_at(output, at));
}

/* Whether the last place of the inputs changes most of an output beyond recognition, as it does a
 * hash. To allow for that would let any result pass. */
static bool is_chaotic(const struct argument *output, const struct argument *spare,
                       double input_size)
{
    size_t changed = 0;
    for (size_t i = 0; i < output->operand->count; i++) {
        double moved = movement(output, spare, i);
        changed += moved > magnitude(expected_at(output, i)) / 8 && moved > input_size / 1024;
    }
    return 2 * changed > output->operand->count;
}

/* Allows each element `factor` times the distance that it has moved in the spare workspace. */
static void allow_for_movement(struct workspace *workspace, size_t index, double factor,
                               double input_size)
{
    struct argument *output = &workspace->arguments[index];
    const struct argument *spare = &workspace->reference.spare->arguments[index];
    double *slack = (double *)output->slack.data;
    if (has_timed_values(workspace) && is_chaotic(output, spare, input_size))
        return;
    for (size_t i = 0; i < output->operand->count; i++) {
        double moved = movement(output, spare, i);
        slack[i] = isfinite(moved) ? fmax(slack[i], factor * moved) : (double)INFINITY;
    }
}

static void allow_for_usual_size(struct workspace *workspace, size_t index, double input_size)
{
    const struct operand *operand = &workspace->workload.layout.operands[index];
    double *slack = (double *)workspace->arguments[index].slack.data;
    double tolerance = tolerance_of(workspace, operand);
    for (size_t i = 0; !type_info(operand->type)->is_integer && i < operand->count; i++) {
        double size = magnitude(value_at(&workspace->reference.spare->arguments[index], i));
        if (isfinite(size))
            slack[i] = fmax(slack[i], tolerance * fmin(size, greatest_gain * input_size));
    }
}

/* Finds about how many inputs each output depends on, which for a softmax or a matrix product the
 * sizes of the buffers do not tell. Ever fewer inputs are replaced, for as long as that still
 * changes a quarter of an output. */
static bool count_terms(struct workspace *workspace, struct error *error)
{
    const struct layout *layout = &workspace->workload.layout;
    size_t longest = longest_input(layout);
    bool goes_on = true;
    for (size_t period = 4 * (size_t)SHORT_SUM; goes_on && period / 4 < longest; period *= 16) {
        struct workspace *spare =
            fill_spare(workspace, workspace->workload.draw, workspace->workload.seed, error);
        if (!spare)
            return false;
        for (size_t i = 0; i < layout->count; i++)
            if (is_real_input(&layout->operands[i]) && !spare->arguments[i].is_set_by_op)
                inputs_replace_some(&layout->operands[i], items_of(spare, i), period, period + i);
        spare->op->reference(spare->values);
        goes_on = false;
        for (size_t i = 0; i < layout->count; i++) {
            size_t count = operand_is_output(&layout->operands[i]) ? layout->operands[i].count : 0,
                   changed = 0;
            for (size_t at = 0; at < count; at++)
                changed += movement(&workspace->arguments[i], &spare->arguments[i], at) > 0;
            if (4 * changed > count) {
                workspace->arguments[i].terms =
                    fmax(workspace->arguments[i].terms, (double)MIN(4 * period, longest));
                goes_on = true;
            }
        }
    }
    return true;
}

/* A kernel that finds a bin or a level adds an offset to its input, so its rounding error does not
 * shrink with the input. Outputs that are whole numbers are allowed what such an error changes. */
static bool allow_for_offsets(struct workspace *workspace, struct error *error)
{
    const struct layout *layout = &workspace->workload.layout;
    bool is_whole[MAX_ARGS], has_whole = false;
    for (size_t i = 0; i < layout->count; i++)
        has_whole |= is_whole[i] =
            operand_is_output(&layout->operands[i]) &&
            elements_are_whole_numbers(&layout->operands[i], workspace->arguments[i].expected.data);
    for (int sign = -1; has_whole && sign <= 1; sign += 2) {
        struct workspace *spare =
            fill_spare(workspace, workspace->workload.draw, workspace->workload.seed, error);
        if (!spare)
            return false;
        for (size_t i = 0; i < layout->count; i++) {
            const struct operand *operand = &layout->operands[i];
            const struct type_info *type = type_info(operand->type);
            if (is_real_input(operand) && type->bytes > 2 && !spare->arguments[i].is_set_by_op)
                inputs_shift(operand, items_of(spare, i), sign * type->tolerance / 32);
        }
        double input_size = largest_input(spare);
        spare->op->reference(spare->values);
        for (size_t i = 0; i < layout->count; i++)
            if (is_whole[i])
                allow_for_movement(workspace, i, 1, input_size);
    }
    return true;
}

static bool clear_slack(struct workspace *workspace, struct error *error)
{
    for (size_t i = 0; i < workspace->workload.layout.count; i++) {
        const struct operand *operand = &workspace->workload.layout.operands[i];
        struct buffer *slack = &workspace->arguments[i].slack;
        if (!buffer_resize(slack, operand_is_output(operand) ? operand->count * sizeof(double) : 0,
                           error))
            return false;
        memset(slack->data, 0, slack->bytes);
    }
    return true;
}

static bool run_further(struct workspace *workspace, struct error *error)
{
    const struct workload *workload = &workspace->workload;
    double started_s = processor_time_s();
    size_t run = workspace->reference.further_runs;
    enum further_run kind = run % KINDS_OF_RUN;
    bool perturbs = kind == PERTURB_MUCH || kind == PERTURB_LITTLE;
    /* A large step crosses thresholds. A small one shows the reference's own rounding errors. */
    double divisor = kind == PERTURB_MUCH ? 4 : 32;
    uint64_t other_seed = workload->seed + ((run + 1) << 32);
    if ((run == 0 && !clear_slack(workspace, error)) ||
        (run == RUNS_BEFORE_COUNTING_TERMS && !count_terms(workspace, error)) ||
        (run == KINDS_OF_RUN && !allow_for_offsets(workspace, error)))
        return false;
    struct workspace *spare =
        fill_spare(workspace, kind == REDRAW_AS_TIMED ? DRAW_TIMED : workload->draw,
                   perturbs ? workload->seed : other_seed, error);
    if (!spare)
        return false;
    /* Every other one goes the opposite way to the last of its kind, so no threshold nearby is
     * missed. */
    bool is_opposite = run / KINDS_OF_RUN % 2;
    if (perturbs)
        perturb(spare, is_opposite ? -divisor : divisor,
                workload->seed + run - (is_opposite ? KINDS_OF_RUN : 0));
    double input_size = largest_input(spare);
    spare->op->reference(spare->values);
    for (size_t i = 0; i < workload->layout.count; i++) {
        const struct operand *operand = &workload->layout.operands[i];
        const struct type_info *type = type_info(operand->type);
        if (!operand_is_output(operand))
            continue;
        if (!perturbs)
            allow_for_usual_size(workspace, i, input_size);
        else if (type->is_integer)
            allow_for_movement(workspace, i, 4, input_size);
        else
            allow_for_movement(workspace, i,
                               divisor * tolerance_of(workspace, operand) / type->tolerance,
                               input_size);
    }
    workspace->reference.further_runs++;
    workspace->reference.further_s += processor_time_s() - started_s;
    return true;
}

static bool may_run_further(const struct workspace *workspace, const struct operand *operand)
{
    const struct layout *layout = &workspace->workload.layout;
    bool rounds = !type_info(operand->type)->is_integer;
    for (size_t i = 0; i < layout->count; i++)
        rounds |= is_real_input(&layout->operands[i]);
    return rounds && workspace->op->reference && workspace->workload.tolerance != 0 &&
           layout_bytes(layout) <= FURTHER_RUN_BYTES &&
           workspace->reference.further_runs < MAX_FURTHER_RUNS &&
           !(is_slow(workspace) && workspace->reference.further_s > further_limit_s);
}

/* An element may be off by the greatest of three: a share of its value, a multiple of its slack,
 * and a floor. */
struct error_bound {
    double share, slack_factor, floor;
};

static struct error_bound error_bound_of(const struct workspace *workspace,
                                         const struct argument *argument, bool each_element)
{
    const struct operand *operand = argument->operand;
    const struct type_info *type = type_info(operand->type);
    double tolerance = tolerance_of(workspace, operand);
    if (type->is_integer || tolerance == 0)
        return (struct error_bound){.slack_factor = 1};
    /* Types of two bytes are summed in single precision. */
    double roundoff = operand->type == TYPE_F64 || operand->type == TYPE_C128 ? 0x1p-53 : 0x1p-24;
    bool sums_are_exact = workspace->reference.is_exact && workspace->workload.draw == DRAW_WHOLE &&
                          argument->largest * roundoff < 0.5;
    double terms = sums_are_exact || tolerance < type->tolerance ? 1 : argument->terms;
    /* The error of a serial sum grows with its length if its terms have one sign, and otherwise
     * with the square root of that. */
    double of_one_sign =
        fmin(terms * roundoff / 2, has_timed_values(workspace) ? greatest_sum_error : 1);
    double of_both_signs = fmax(tolerance, 2 * roundoff * sqrt(terms));
    double common_size = each_element && !is_slow(workspace) ? 0 : argument->largest;
    return (struct error_bound){fmax(of_one_sign, of_both_signs), of_both_signs / tolerance,
                                fmax(type->least_normal, of_both_signs * common_size)};
}

static bool is_identical(const struct argument *output, size_t at)
{
    size_t bytes = type_info(output->operand->type)->bytes;
    return memcmp(output->buffer.data + at * bytes, output->expected.data + at * bytes, bytes) == 0;
}

static bool is_right(const struct workspace *workspace, const struct argument *argument, size_t at,
                     const struct error_bound *error_bound)
{
    const struct operand *operand = argument->operand;
    enum type type = operand->type;
    if (operand_is_padding(operand, at))
        return is_identical(argument, at);
    double slack =
        workspace->reference.further_runs ? ((const double *)argument->slack.data)[at] : 0;
    double complex got = value_at(argument, at), expected = expected_at(argument, at);
    double size = magnitude(expected), error = magnitude(got - expected);
    if (type_info(type)->is_integer)
        return is_identical(argument, at) || (slack >= 1 && error <= slack);
    if (got == expected ||
        (isfinite(size) && (error <= error_bound->share * size || error <= error_bound->floor ||
                            error <= error_bound->slack_factor * slack)))
        return true;
    if (element_is_poison(type, argument->buffer.data, at))
        return false;
    if (isfinite(size)) /* Infinite slack means that the element is at the edge of its domain. */
        return isinf(slack);
    /* What a kernel gives where the reference has no number matters only on the timed values. */
    return !has_timed_values(workspace) || (isnan(size) && isnan(magnitude(got)));
}

static bool compare_output(struct workspace *workspace, const struct argument *argument,
                           bool each_element, struct error *error)
{
    const struct operand *operand = argument->operand;
    if (memcmp(argument->buffer.data, argument->expected.data, argument->buffer.bytes) == 0)
        return true;
    struct error_bound error_bound = error_bound_of(workspace, argument, each_element);
    size_t first = 0, differing = 0;
    while (first < operand->count) {
        if (is_right(workspace, argument, first, &error_bound)) {
            first++;
            continue;
        }
        if (operand_is_padding(operand, first))
            return fail(error, ERROR_INVALID, NULL,
                        "it wrote between the rows, to %s; a row has %zu elements",
                        operand_element(operand, (ptrdiff_t)first).text,
                        operand->shape[operand->axis_count - 1]);
        bool is_unwritten = !type_info(operand->type)->is_integer &&
                            element_is_poison(operand->type, argument->buffer.data, first);
        if (is_unwritten || !may_run_further(workspace, operand))
            break;
        if (!run_further(workspace, error))
            return false;
        error_bound = error_bound_of(workspace, argument, each_element);
    }
    for (size_t at = first; at < operand->count; at++)
        differing += !is_right(workspace, argument, at, &error_bound);
    return differing == 0 ||
           fail(error, ERROR_INVALID, NULL, "%s is %s, not %s; %zu of %zu elements differ",
                operand_element(operand, (ptrdiff_t)first).text,
                element_text(operand->type, argument->buffer.data, first).text,
                element_text(operand->type, argument->expected.data, first).text, differing,
                operand->count);
}

bool reference_compare(struct workspace *workspace, bool each_element, struct error *error)
{
    for (size_t i = 0; i < workspace->workload.layout.count; i++)
        if (operand_is_output(&workspace->workload.layout.operands[i]) &&
            !compare_output(workspace, &workspace->arguments[i], each_element, error))
            return false;
    return true;
}
