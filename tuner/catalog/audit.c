#include "tuner/catalog/audit.h"

#include <ctype.h>
#include <stdlib.h>
#include <strings.h>

#include "tuner/catalog/source.h"
#include "tuner/space/constraints.h"

/* A kernel is accepted if its constraints cannot be shown to be impossible in this time. */
static const double auditing_s = 0.5;

/* This space has the knobs whose values depend on no problem or device, and the constraints that
 * read only those. Every other knob has one value, which is never read. */
struct fixed_space {
    const struct kernel *kernel;
    struct space space;
    struct constraints constraints;
    uint64_t known; /* a bit for each slot */
};

static bool is_mentioned(const struct kernel *kernel, const char *word)
{
    bool mentioned = source_mentions(kernel->source, word);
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
    uint64_t read = launch_rules_slots(&kernel->launches);
    read |= kernel->work_bytes ? expr_slots(kernel->work_bytes) : 0;
    for (size_t i = 0; i < kernel->constraint_count; i++)
        read |= expr_slots(kernel->constraints[i]);
    for (size_t i = 0; i < kernel->knob_count; i++) {
        const struct knob *knob = &kernel->knobs[i];
        if (!(read >> kernel_knob_slot(kernel, i) & 1) && strcmp(knob->name, THREADS_KNOB) != 0 &&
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

static bool set_axis(struct fixed_space *fixed, size_t index, struct arena *arena,
                     struct error *error)
{
    const struct knob *knob = &fixed->kernel->knobs[index];
    struct axis *axis = &fixed->space.axes[index];
    if (knob->formula && expr_slots(knob->formula)) {
        *axis = (struct axis){.values = fixed->constraints.slots, .count = 1};
        return true;
    }
    fixed->known |= UINT64_C(1) << kernel_knob_slot(fixed->kernel, index);
    *axis = (struct axis){.values = knob->values, .count = knob->value_count};
    if (!knob->formula)
        return true;
    struct value *values = arena_array(arena, MAX_KNOB_VALUES, sizeof *values, error);
    axis->values = values;
    if (!values || !expr_values(knob->formula, fixed->constraints.slots, values, MAX_KNOB_VALUES,
                                &axis->count, error))
        return fail_at(error, "knobs: %s", knob->name);
    return axis->count > 0 || fail(error, ERROR_INVALID, "knobs", "knobs: %s: \"%.200s\" is empty",
                                   knob->name, expr_text(knob->formula));
}

static bool is_empty(struct fixed_space *fixed)
{
    constraints_apply(&fixed->constraints, &fixed->space);
    fixed->space.limit =
        (struct time_limit){&monotonic_clock, {clock_monotonic_s() + auditing_s, NULL}};
    return space_first_quickly(&fixed->space, &(struct point){0}) == WALK_END;
}

/* Names the first constraint with which nothing is left. */
static bool refuse_constraints(struct fixed_space *fixed, struct error *error)
{
    size_t enough = 0, too_many = fixed->constraints.count;
    while (enough + 1 < too_many) {
        fixed->constraints.count = (enough + too_many) / 2;
        *(is_empty(fixed) ? &too_many : &enough) = fixed->constraints.count;
    }
    return fail(
        error, ERROR_INVALID, "constraints",
        "constraints[%zu]: no config meets \"%.200s\"%s: loosen it, or give the knobs other "
        "values",
        enough, expr_text(fixed->kernel->constraints[enough]),
        enough ? " as well as the constraints before it" : "");
}

static bool constraints_can_hold(const struct kernel *kernel, struct error *error)
{
    const struct expr *applied[MAX_CONSTRAINTS];
    struct fixed_space fixed = {.kernel = kernel,
                                .space.axis_count = kernel->knob_count,
                                .constraints = {.items = applied,
                                                .count = kernel->constraint_count,
                                                .first_knob_slot = kernel_knob_slot(kernel, 0)}};
    struct arena arena = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < kernel->knob_count; i++)
        ok = set_axis(&fixed, i, &arena, error);
    for (size_t i = 0; i < kernel->constraint_count; i++)
        applied[i] =
            expr_slots(kernel->constraints[i]) & ~fixed.known ? NULL : kernel->constraints[i];
    ok = ok && (!is_empty(&fixed) || refuse_constraints(&fixed, error));
    arena_free(&arena);
    return ok;
}

bool audit_kernel(const struct kernel *kernel, struct error *error)
{
    return macros_differ(kernel, error) && knobs_are_used(kernel, error) &&
           constraints_can_hold(kernel, error);
}
