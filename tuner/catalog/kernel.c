#include "tuner/catalog/kernel.h"

#include <inttypes.h>

#include "tuner/confine/flags.h"

_Static_assert(FACT_COUNT + SLOT_DIMS + MAX_DIMS + MAX_OPTIONS + MAX_KNOBS <= MAX_VARIABLES,
               "a scope must hold all that a kernel sees");

const struct knob *kernel_knob(const struct kernel *kernel, const char *name)
{
    for (size_t i = 0; i < kernel->knob_count; i++)
        if (strcmp(kernel->knobs[i].name, name) == 0)
            return &kernel->knobs[i];
    return NULL;
}

bool knob_allows(const struct knob *knob, const struct value *value)
{
    if (!knob->is_in_command &&
        (!value_is_name(value) || text_is_name(value->name) || value_is_real(value, NULL)))
        return true;
    for (size_t i = 0; i < knob->value_count; i++)
        if (value_equal(&knob->values[i], value))
            return true;
    return false;
}

bool kernel_mentions(const struct kernel *kernel, const char *word)
{
    bool mentions = source_mentions(kernel->source, word) ||
                    (kernel->entry && source_mentions(kernel->entry, word));
    for (size_t i = 0; i < kernel->launches.count; i++)
        mentions |= source_mentions(kernel->launches.items[i].entry, word);
    for (size_t i = 0; i < kernel->other_count; i++)
        mentions |= source_mentions(kernel->others[i].text, word);
    return mentions;
}

const char *kernel_library(const struct kernel *kernel, size_t index)
{
    if (kernel->launches.count > 0)
        return NULL; /* NVRTC links nothing. */
    for (const char **flag = kernel->flags; *flag; flag++)
        if (flags_operand(*flag, "-l") && index-- == 0)
            return flags_operand(*flag, "-l");
    for (const char **name = kernel->link; *name; name++)
        if (index-- == 0)
            return *name;
    return NULL;
}

void kernel_fill_slots(const struct problem *problem, const struct facts *facts,
                       struct value *slots)
{
    for (size_t i = 0; i < FACT_COUNT; i++)
        slots[i] = (struct value){.number = facts->of[i]};
    problem_fill_slots(problem, slots + FACT_COUNT);
}

const struct expr *kernel_unmet_constraint(const struct kernel *kernel, const struct value *slots)
{
    for (size_t i = 0; i < kernel->constraint_count; i++)
        if (!(expr_slots(kernel->constraints[i]) >> kernel_knob_slot(kernel, 0)) &&
            !expr_holds(kernel->constraints[i], slots))
            return kernel->constraints[i];
    return NULL;
}

bool kernel_is_meant_for(const struct kernel *kernel, const struct problem *problem,
                         const struct facts *facts)
{
    struct value slots[MAX_VARIABLES];
    kernel_fill_slots(problem, facts, slots);
    return !kernel_unmet_constraint(kernel, slots);
}

/* Returns false unless the config gives exactly the kernel's knobs. */
static bool fill_all_slots(const struct candidate *candidate, const struct problem *problem,
                           const struct facts *facts, struct value *slots)
{
    const struct kernel *kernel = candidate->kernel;
    kernel_fill_slots(problem, facts, slots);
    for (size_t i = 0; i < kernel->knob_count; i++) {
        const struct value *value = config_get(&candidate->config, kernel->knobs[i].name);
        if (!value || (value_is_name(value) && kernel->knobs[i].runtime) ||
            !knob_allows(&kernel->knobs[i], value))
            return false;
        slots[kernel_knob_slot(kernel, i)] = *value;
    }
    return candidate->config.count == kernel->knob_count;
}

unsigned kernel_constraint_dims(const struct kernel *kernel, size_t constraint)
{
    return (unsigned)(expr_slots(kernel->constraints[constraint]) >> (FACT_COUNT + SLOT_DIMS)) &
           ((1U << kernel->op->dim_count) - 1);
}

static bool constraints_hold(const struct kernel *kernel, bool on_dims, const struct value *slots)
{
    for (size_t i = 0; i < kernel->constraint_count; i++)
        if ((kernel_constraint_dims(kernel, i) != 0) == on_dims &&
            !expr_holds(kernel->constraints[i], slots))
            return false;
    return true;
}

static bool is_legal_but_for_dims(const struct candidate *candidate, const struct problem *problem,
                                  const struct facts *facts, struct value *slots)
{
    const struct kernel *kernel = candidate->kernel;
    return kernel->op == problem->op && kernel->dtypes >> problem->dtype & 1 &&
           fill_all_slots(candidate, problem, facts, slots) &&
           constraints_hold(kernel, false, slots) &&
           (kernel->device != DEVICE_CPU ||
            candidate_threads(candidate, 1) <= facts->of[FACT_CORES]);
}

bool candidate_is_legal(const struct candidate *candidate, const struct problem *problem,
                        const struct facts *facts)
{
    struct value slots[MAX_VARIABLES];
    return is_legal_but_for_dims(candidate, problem, facts, slots) &&
           constraints_hold(candidate->kernel, true, slots) &&
           launch_rules_hold(&candidate->kernel->launches, slots);
}

bool candidate_shape_constraints(const struct candidate *candidate, const struct problem *problem,
                                 const struct facts *facts, struct arena *arena,
                                 struct shape_constraints *terms, struct error *error)
{
    const struct kernel *kernel = candidate->kernel;
    struct value slots[MAX_VARIABLES], knobs[MAX_KNOBS];
    *terms = (struct shape_constraints){0};
    if (!kernel || !is_legal_but_for_dims(candidate, problem, facts, slots))
        return true;
    terms->kernel = kernel;
    terms->slots = kernel->launches.slots;
    for (size_t i = 0; i < kernel->constraint_count; i++)
        if (kernel_constraint_dims(kernel, i))
            terms->slots |= expr_slots(kernel->constraints[i]);
    for (size_t i = 0; i < kernel->knob_count; i++)
        if (terms->slots >> kernel_knob_slot(kernel, i) & 1)
            knobs[terms->knob_count++] = slots[kernel_knob_slot(kernel, i)];
    if (terms->knob_count == 0)
        return true;
    terms->knobs = arena_array(arena, terms->knob_count, sizeof *knobs, error);
    return terms->knobs && memcpy(terms->knobs, knobs, terms->knob_count * sizeof *knobs);
}

bool shape_constraints_hold(const struct shape_constraints *terms, const struct problem *problem,
                            const struct facts *facts)
{
    const struct kernel *kernel = terms->kernel;
    if (!kernel || (!terms->slots && kernel->launches.count == 0))
        return kernel != NULL;
    struct value slots[MAX_VARIABLES];
    kernel_fill_slots(problem, facts, slots);
    for (size_t i = 0, kept = 0; kept < terms->knob_count; i++)
        if (terms->slots >> kernel_knob_slot(kernel, i) & 1)
            slots[kernel_knob_slot(kernel, i)] = terms->knobs[kept++];
    return constraints_hold(kernel, true, slots) && launch_rules_hold(&kernel->launches, slots);
}

static bool count_bytes(const struct expr *expr, const char *field,
                        const struct candidate *candidate, const struct problem *problem,
                        const struct facts *facts, size_t *bytes, struct error *error)
{
    struct value slots[MAX_VARIABLES];
    int64_t result = 0;
    if (!fill_all_slots(candidate, problem, facts, slots))
        return fail(error, ERROR_INVALID, NULL, "the config does not fit the kernel's knobs");
    if (!expr_integer(expr, slots, &result, error))
        return fail_at(error, "%s", field);
    *bytes = (size_t)result;
    return result >= 0 ||
           fail(error, ERROR_INVALID, NULL, "%s is negative: %" PRId64, field, result);
}

bool candidate_work_bytes(const struct candidate *candidate, const struct problem *problem,
                          const struct facts *facts, size_t *bytes, struct error *error)
{
    return count_bytes(candidate->kernel->work_bytes, "work_bytes", candidate, problem, facts,
                       bytes, error);
}

bool candidate_packed_bytes(const struct candidate *candidate, const struct problem *problem,
                            const struct facts *facts, size_t *bytes, struct error *error)
{
    return count_bytes(candidate->kernel->packed_bytes, "pack.bytes", candidate, problem, facts,
                       bytes, error);
}

bool candidate_launches(const struct candidate *candidate, const struct problem *problem,
                        const struct facts *facts, struct launches *launches, struct error *error)
{
    struct value slots[MAX_VARIABLES];
    if (!fill_all_slots(candidate, problem, facts, slots))
        return fail(error, ERROR_INVALID, NULL, "the config does not fit the kernel's knobs");
    return launch_rules_apply(&candidate->kernel->launches, slots, launches, error);
}

double candidate_thread_margin_us(const struct candidate *candidate)
{
    const struct kernel *kernel = candidate->kernel;
    return kernel->device == DEVICE_CPU && !kernel->op->is_run_by_client &&
                   candidate_threads(candidate, 1) > 1
               ? 0.8
               : 0;
}

int64_t candidate_threads(const struct candidate *candidate, int64_t otherwise)
{
    const struct value *threads = config_get(&candidate->config, THREADS_KNOB);
    return threads ? threads->number : otherwise;
}
