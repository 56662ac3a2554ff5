#include "tuner/catalog/kernel_space.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

static const double quick_search_s = 0.5;

/* Leaves out repeats, and thread counts that the device does not have. */
static bool set_axis(struct kernel_space *space, size_t index, const struct value *listed,
                     size_t count, struct error *error)
{
    const struct knob *knob = &space->kernel->knobs[index];
    struct value *values = arena_array(&space->arena, count, sizeof *values, error);
    if (!values)
        return false;
    struct axis *axis = &space->space.axes[index];
    *axis = (struct axis){.values = values, .runtime = knob->runtime};
    bool is_threads = space->kernel->device == DEVICE_CPU && strcmp(knob->name, THREADS_KNOB) == 0;
    int64_t cores = space->constraints.slots[FACT_CORES].number, largest = INT64_MIN;
    for (const struct value *value = listed; value < listed + count; value++) {
        if (!knob_allows(knob, value))
            return fail(error, ERROR_INVALID, "knobs",
                        "the knob \"%s\" of %s takes only %s the values that its manifest lists",
                        knob->name, space->kernel->name,
                        knob->is_in_command ? "one of" : "numbers, names, and");
        if (is_threads && (value->number < 1 || value->number > cores))
            continue;
        if (value->number > largest || axis_find(axis, value) == axis->count)
            values[axis->count++] = *value;
        largest = value->number > largest ? value->number : largest;
    }
    if (axis->count == 0 && is_threads)
        return fail(error, ERROR_NOT_FOUND, NULL,
                    "\"threads\" needs a value from 1 to %" PRId64 ", the cores that it may use",
                    cores);
    return axis->count > 0 ||
           fail(error, ERROR_NOT_FOUND, NULL, "the knob \"%s\" has no values", knob->name);
}

static bool make_axis(struct kernel_space *space, size_t index, const struct overrides *overrides,
                      struct error *error)
{
    const struct knob *knob = &space->kernel->knobs[index];
    for (size_t i = 0; overrides && i < overrides->count; i++)
        if (strcmp(overrides->items[i].knob, knob->name) == 0 &&
            (!overrides->items[i].only || overrides->items[i].only == space->kernel))
            return set_axis(space, index, overrides->items[i].values, overrides->items[i].count,
                            error);
    if (!knob->formula)
        return set_axis(space, index, knob->values, knob->value_count, error);
    struct value *values = allocated(malloc(MAX_KNOB_VALUES * sizeof *values), error);
    size_t count = 0;
    bool ok = values &&
              (expr_values(knob->formula, space->constraints.slots, values, MAX_KNOB_VALUES, &count,
                           error) ||
               fail_at(error, "the knob \"%s\"", knob->name)) &&
              set_axis(space, index, values, count, error);
    free(values);
    return ok;
}

static void set_slots(struct kernel_space *space, const struct point *point)
{
    for (size_t i = 0; i < space->kernel->knob_count; i++)
        space->constraints.slots[kernel_knob_slot(space->kernel, i)] =
            space->space.axes[i].values[point->at[i]];
}

static bool explain_no_config(struct kernel_space *space, const struct point *point,
                              struct error *error)
{
    const struct kernel *kernel = space->kernel;
    struct candidate example;
    kernel_space_candidate(space, point, &example);
    set_slots(space, point);
    size_t broken = 0;
    while (broken + 1 < kernel->constraint_count &&
           expr_holds(kernel->constraints[broken], space->constraints.slots))
        broken++;
    return fail(error, ERROR_NOT_FOUND, NULL,
                "no config meets its constraints; for one, %.300s breaks \"%.200s\"",
                config_label(&example.config).text, expr_text(kernel->constraints[broken]));
}

/* Holds a knob at the listed value that is nearest to the expression's, if there is one. */
static bool pin(struct kernel_space *space, size_t knob, const struct expr *choice,
                struct error *error)
{
    struct value wanted;
    size_t count = 0;
    if (!choice || space->constraints.pinned >> knob & 1)
        return true;
    if (!expr_values(choice, space->constraints.slots, &wanted, 1, &count, error))
        return false;
    space->constraints.pins.at[knob] = axis_nearest(&space->space.axes[knob], &wanted);
    space->constraints.pinned |= 1U << knob;
    return true;
}

static bool pin_defaults(struct kernel_space *space, struct error *error)
{
    const struct kernel *kernel = space->kernel;
    for (size_t i = 0; i < kernel->knob_count; i++) {
        if (!pin(space, i, kernel->knobs[i].default_value, error))
            return fail_at(error, "the default of \"%s\"", kernel->knobs[i].name);
        space->constraints.slots[kernel_knob_slot(kernel, i)] =
            space->space.axes[i].values[space->constraints.pins.at[i]];
    }
    return true;
}

/* Knobs without a default take their first legal value. */
static bool find_default_point(struct kernel_space *space, struct error *error)
{
    if (!pin_defaults(space, error))
        return false;
    bool found = space_first_quickly(&space->space, &space->default_point) == WALK_FOUND;
    space->constraints.pinned = 0;
    if (found)
        return true;
    space->default_point = space->constraints.pins;
    enum walk walk = space_repair(&space->space, &space->default_point);
    if (walk == WALK_GAVE_UP)
        return fail(error, ERROR_NOT_FOUND, NULL,
                    "no config that meets its constraints was found in time, though there may be "
                    "one: give it a legal \"default\", or its knobs fewer values");
    return walk == WALK_FOUND || explain_no_config(space, &space->constraints.pins, error);
}

bool kernel_space_hint(struct kernel_space *space, size_t index, struct point *point)
{
    const struct hint *hint = &space->kernel->hints[index];
    struct error ignored; /* as with a constraint, a division by zero rules it out */
    set_slots(space, &space->default_point);
    space->constraints.pins = (struct point){0};
    bool ok = !hint->condition || expr_holds(hint->condition, space->constraints.slots);
    for (size_t i = 0; ok && i < space->kernel->knob_count; i++)
        ok = pin(space, i, hint->values[i], &ignored);
    ok = ok && pin_defaults(space, &ignored) &&
         space_first_quickly(&space->space, point) == WALK_FOUND;
    space->constraints.pinned = 0;
    return ok;
}

/* Moves `default_point` to the kernel's own default, if the overrides have kept that. */
static bool keep_default(struct kernel_space *space, const struct problem *problem,
                         const struct facts *facts, struct error *error)
{
    struct time_limit limit = space->space.limit;
    limit.deadline.at_s = fmin(limit.deadline.at_s, clock_now_s(limit.clock) + quick_search_s);
    struct kernel_space *plain =
        kernel_space_create_within(space->kernel, problem, facts, NULL, limit, error);
    if (!plain)
        return error->code != ERROR_SYSTEM;
    struct candidate own_default;
    struct point point;
    kernel_space_candidate(plain, &plain->default_point, &own_default);
    kernel_space_free(plain);
    space->is_default = kernel_space_find(space, &own_default.config, &point);
    if (space->is_default)
        space->default_point = point;
    return true;
}

struct kernel_space *kernel_space_create(const struct kernel *kernel, const struct problem *problem,
                                         const struct facts *facts,
                                         const struct overrides *overrides, struct error *error)
{
    struct time_limit limit = {&monotonic_clock, {clock_monotonic_s() + quick_search_s, NULL}};
    struct kernel_space *space =
        kernel_space_create_within(kernel, problem, facts, overrides, limit, error);
    if (space)
        space->space.limit = (struct time_limit){0};
    return space;
}

struct kernel_space *kernel_space_create_within(const struct kernel *kernel,
                                                const struct problem *problem,
                                                const struct facts *facts,
                                                const struct overrides *overrides,
                                                struct time_limit limit, struct error *error)
{
    struct kernel_space *space = allocated(calloc(1, sizeof *space), error);
    if (!space)
        return NULL;
    space->kernel = kernel;
    space->space.axis_count = kernel->knob_count;
    space->space.limit = limit;
    space->constraints.items = kernel->constraints;
    space->constraints.count = kernel->constraint_count;
    space->constraints.first_knob_slot = kernel_knob_slot(kernel, 0);
    space->is_default = !overrides || overrides->count == 0;
    kernel_fill_slots(problem, facts, space->constraints.slots);
    const struct expr *unmet = kernel_unmet_constraint(kernel, space->constraints.slots);
    bool ok = !unmet || fail(error, ERROR_NOT_FOUND, NULL, "it needs %.200s", expr_text(unmet));
    for (size_t i = 0; ok && i < kernel->knob_count; i++)
        ok = make_axis(space, i, overrides, error);
    if (ok)
        constraints_apply(&space->constraints, &space->space);
    if (ok && find_default_point(space, error) &&
        (space->is_default || keep_default(space, problem, facts, error)))
        return space;
    error_locate(error, "%s cannot run %s", kernel->name, problem_label(problem).text);
    kernel_space_free(space);
    return NULL;
}

void kernel_space_free(struct kernel_space *space)
{
    if (space)
        arena_free(&space->arena);
    free(space);
}

void kernel_space_candidate(const struct kernel_space *space, const struct point *point,
                            struct candidate *candidate)
{
    candidate->kernel = space->kernel;
    candidate->config.count = space->kernel->knob_count;
    for (size_t i = 0; i < space->kernel->knob_count; i++) {
        text_copy(candidate->config.knobs[i].name, NAME_SIZE, space->kernel->knobs[i].name);
        candidate->config.knobs[i].value = space->space.axes[i].values[point->at[i]];
    }
}

bool kernel_space_find(const struct kernel_space *space, const struct config *config,
                       struct point *point)
{
    *point = (struct point){0};
    for (size_t i = 0; i < space->kernel->knob_count; i++) {
        const struct value *value = config_get(config, space->kernel->knobs[i].name);
        const struct axis *axis = &space->space.axes[i];
        size_t at = value ? axis_find(axis, value) : axis->count;
        if (at == axis->count)
            return false;
        point->at[i] = (uint16_t)at;
    }
    return config->count == space->kernel->knob_count && space_allows(&space->space, point);
}
