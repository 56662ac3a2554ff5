#include "tuner/catalog/audit.h"

#include <ctype.h>
#include <stdlib.h>
#include <strings.h>

#include "tuner/catalog/source.h"
#include "tuner/space/constraints.h"

/* A kernel is accepted if its constraints cannot be shown to be impossible in this time. */
static const double auditing_s = 0.5;

static bool is_mentioned(const struct kernel *kernel, const char *word)
{
    bool mentioned = kernel_mentions(kernel, word);
    for (const char **flag = kernel->flags; *flag; flag++)
        mentioned |= source_mentions(*flag, word);
    return mentioned;
}

static bool refuse_unused(const struct kernel *kernel, const struct knob *knob, struct error *error)
{
    char capitals[NAME_SIZE] = "";
    for (size_t i = 0; knob->name[i]; i++)
        capitals[i] = (char)toupper((unsigned char)knob->name[i]);
    const char *fix = "use it, or take the knob out";
    if (is_mentioned(kernel, capitals))
        fix = "it has it in capitals, so take \"macros\" out";
    else if (is_mentioned(kernel, knob->name))
        fix = "if it is meant to be a macro in this letter case, add \"macros\": \"as_spelt\"";
    return fail(error, ERROR_INVALID, "knobs",
                "knobs: \"%s\" is not used: no expression reads it, and the source never mentions "
                "%s: %s",
                knob->name, knob->macro, fix);
}

static bool knobs_are_used(const struct kernel *kernel, struct error *error)
{
    uint64_t read =
        kernel->launches.slots | expr_slots(kernel->work_bytes) | expr_slots(kernel->packed_bytes);
    for (size_t i = 0; i < kernel->constraint_count; i++)
        read |= expr_slots(kernel->constraints[i]);
    for (size_t i = 0; i < kernel->knob_count; i++) {
        const struct knob *knob = &kernel->knobs[i];
        if (!(read >> kernel_knob_slot(kernel, i) & 1) && strcmp(knob->name, THREADS_KNOB) != 0 &&
            !knob->is_in_command && !kernel->op->is_run_by_client &&
            !is_mentioned(kernel, knob->macro))
            return refuse_unused(kernel, knob, error);
    }
    return true;
}

static bool is_in_capitals(const char *macro, const char *name)
{
    for (const char *at = macro; *at; at++)
        if (islower((unsigned char)*at))
            return false;
    return strcasecmp(macro, name) == 0;
}

static bool macros_differ(const struct kernel *kernel, struct error *error)
{
    for (size_t i = 0; i < kernel->knob_count; i++) {
        const struct knob *knob = &kernel->knobs[i];
        const char *other = NULL;
        for (size_t j = 0; j < i; j++)
            if (strcmp(kernel->knobs[j].macro, knob->macro) == 0)
                other = kernel->knobs[j].name;
        for (size_t j = 0; j < kernel->op->option_count; j++)
            if (is_in_capitals(knob->macro, kernel->op->options[j].name))
                other = kernel->op->options[j].name;
        if (other)
            return fail(error, ERROR_INVALID, "knobs",
                        "knobs: \"%s\" and \"%s\" would both be the macro %s: rename one",
                        knob->name, other, knob->macro);
    }
    return true;
}

/* Gives an axis the values of a formula that reads no variable. */
static bool set_axis(struct axis *axis, const struct knob *knob, struct arena *arena,
                     struct error *error)
{
    struct value *values = arena_array(arena, MAX_KNOB_VALUES, sizeof *values, error);
    axis->values = values;
    if (!values || !expr_values(knob->formula, NULL, values, MAX_KNOB_VALUES, &axis->count, error))
        return fail_at(error, "knobs: %s", knob->name);
    return axis->count > 0 || fail(error, ERROR_INVALID, "knobs", "knobs: %s: \"%.200s\" is empty",
                                   knob->name, expr_text(knob->formula));
}

/* Whether the first `count` constraints leave no config. */
static bool is_empty(struct space *space, struct constraints *constraints, size_t count)
{
    constraints->count = count;
    constraints_apply(constraints, space);
    space->limit = (struct time_limit){&monotonic_clock, {clock_monotonic_s() + auditing_s, NULL}};
    return space_first_quickly(space, &(struct point){0}) == WALK_END;
}

/* Names the first constraint with which nothing is left. */
static bool refuse_constraints(const struct kernel *kernel, struct space *space,
                               struct constraints *constraints, struct error *error)
{
    size_t enough = 0, too_many = constraints->count;
    while (enough + 1 < too_many) {
        size_t middle = (enough + too_many) / 2;
        *(is_empty(space, constraints, middle) ? &too_many : &enough) = middle;
    }
    return fail(
        error, ERROR_INVALID, "constraints",
        "constraints[%zu]: no config meets \"%.200s\"%s: loosen it, or give the knobs other values",
        enough, expr_text(kernel->constraints[enough]),
        enough ? " as well as the constraints before it" : "");
}

/* The space has the knobs whose values depend on no problem or device, and the constraints that
 * read only those. Every other knob has one value, which is never read. */
static bool constraints_can_hold(const struct kernel *kernel, struct error *error)
{
    const struct expr *applied[MAX_CONSTRAINTS];
    struct space space = {.axis_count = kernel->knob_count};
    struct constraints constraints = {applied, .first_knob_slot = kernel_knob_slot(kernel, 0)};
    struct arena arena = {0};
    uint64_t known = 0;
    bool ok = true;
    for (size_t i = 0; ok && i < kernel->knob_count; i++) {
        const struct knob *knob = &kernel->knobs[i];
        space.axes[i] = (struct axis){.values = constraints.slots, .count = 1};
        if (expr_slots(knob->formula))
            continue;
        known |= UINT64_C(1) << kernel_knob_slot(kernel, i);
        space.axes[i] = (struct axis){.values = knob->values, .count = knob->value_count};
        ok = !knob->formula || set_axis(&space.axes[i], knob, &arena, error);
    }
    for (size_t i = 0; i < kernel->constraint_count; i++)
        applied[i] = expr_slots(kernel->constraints[i]) & ~known ? NULL : kernel->constraints[i];
    ok = ok && (!is_empty(&space, &constraints, kernel->constraint_count) ||
                refuse_constraints(kernel, &space, &constraints, error));
    arena_free(&arena);
    return ok;
}

bool audit_kernel(const struct kernel *kernel, struct error *error)
{
    return macros_differ(kernel, error) && knobs_are_used(kernel, error) &&
           constraints_can_hold(kernel, error);
}
