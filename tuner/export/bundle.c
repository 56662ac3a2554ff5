#include "tuner/export/bundle.h"

#include "tuner/catalog/kernel_space.h"
#include "tuner/catalog/knob_flags.h"
#include "tuner/export/format.h"
#include "tuner/space/expr_tree.h"
#include "tuner/toolchain/adapter.h"

enum { MAX_FALLBACKS = 3 };

/* Jobs wait while a file is compiled for its check, and more configs would take many minutes. */
enum { MAX_WINNING_PARTS = 1024 };

static const struct export_format *const formats[] = {&c_format, &cuda_format, &entry_format,
                                                      &nvcc_format};

/* Returns NULL if the kernel cannot be exported. */
static const struct export_format *format_of(const struct kernel *kernel)
{
    for (size_t i = 0; i < LENGTH(formats); i++)
        if (formats[i]->toolchain == kernel->toolchain && formats[i]->device == kernel->device)
            return formats[i];
    return NULL;
}

static bool is_built_alike(const struct kernel *kernel, const struct problem *a,
                           const struct problem *b)
{
    unsigned fixed = kernel ? kernel_fixed_dims(kernel, a) : 0;
    for (size_t i = 0; fixed >> i; i++)
        if (fixed >> i & 1 && a->dims[i] != b->dims[i])
            return false;
    return !kernel || fixed == kernel_fixed_dims(kernel, b);
}

/* Whether the kernel can be a part of a file in c_format. One with an entry can, if it is a single
 * source in C that returns nothing and needs no command of its own. */
static bool can_be_c_part(const struct kernel *kernel)
{
    return format_of(kernel) == &c_format ||
           (format_of(kernel) == &entry_format && kernel->language == LANGUAGE_C &&
            kernel->op->reference && !kernel->other_count && !*kernel->knob_flags &&
            !kernel->chooses_compiler && !adapter_returns(kernel) &&
            !kernel_mentions(kernel, "main"));
}

/* A source is exported as it is, unless the winners have several configs and can all be parts. */
static const struct export_format *choose_format(const struct export_request *request)
{
    const struct export_winner *first = request->winners;
    bool are_parts = true, differ = false;
    for (const struct export_winner *each = first; each < first + request->winner_count; each++) {
        are_parts &= can_be_c_part(each->candidate.kernel);
        differ |= !candidate_equal(&each->candidate, &first->candidate) ||
                  !is_built_alike(each->candidate.kernel, &each->problem, &first->problem);
    }
    return are_parts && differ ? &c_format : format_of(first->candidate.kernel);
}

static bool suits_format(const struct bundle *bundle, const struct kernel *kernel)
{
    return bundle->format == &c_format ? can_be_c_part(kernel)
                                       : format_of(kernel) == bundle->format;
}

static bool carries_dim(const struct problem *problem, const struct arg *arg, size_t dim)
{
    return arg->role == ROLE_SCALAR && arg->amount &&
           type_info(arg->types[problem->dtype])->is_integer &&
           arg->amount->root->kind == NODE_VARIABLE && arg->amount->root->slot == SLOT_DIMS + dim;
}

/* A stride may have a dim's value too, so the argument of the dim's own name is preferred. */
static bool find_dim_args(struct bundle *bundle, struct error *error)
{
    const struct op *op = bundle->problem->op;
    for (size_t dim = 0; dim < op->dim_count; dim++) {
        const char *name = op->dims[dim].name;
        size_t found = op->arg_count;
        for (size_t i = 0; i < op->arg_count; i++)
            if (carries_dim(bundle->problem, &op->args[i], dim) &&
                (found == op->arg_count || strcmp(op->args[i].name, name) == 0))
                found = i;
        if (found == op->arg_count)
            return fail(error, ERROR_INVALID, "op",
                        "%s cannot be exported, as a call does not say what \"%s\" is: add "
                        "{\"name\": \"%s\", \"type\": \"long\", \"value\": \"%s\"} to its \"args\"",
                        op->name, name, name, name);
        bundle->dim_args[dim] = found;
    }
    return true;
}

/* Returns the part's index. A part that is there already is not added again. `cores` is its count
 * of threads if it has no knob for that. */
static size_t add_part(struct bundle *bundle, const struct candidate *candidate,
                       const struct problem *problem, int64_t cores)
{
    int64_t threads = candidate_threads(candidate, cores);
    for (size_t i = 0; i < bundle->part_count; i++)
        if (bundle->parts[i].threads == threads &&
            is_built_alike(candidate->kernel, problem, &bundle->parts[i].problem) &&
            candidate_equal(&bundle->parts[i].candidate, candidate))
            return i;
    struct part *part = &bundle->parts[bundle->part_count++];
    *part = (struct part){.candidate = *candidate,
                          .problem = *problem,
                          .threads = threads,
                          .traits = traits_of(problem->op, candidate->kernel, threads)};
    text_format(part->prefix, sizeof part->prefix, "%s_%zu", bundle->request->symbol,
                bundle->part_count);
    return bundle->part_count - 1;
}

static size_t add_fallback(struct bundle *bundle, const struct candidate *candidate,
                           const struct problem *problem)
{
    size_t index = add_part(bundle, candidate, problem, bundle->request->facts.of[FACT_CORES]);
    bundle->parts[index].is_fallback = true;
    return index;
}

static bool constrains_dims(const struct kernel *kernel)
{
    for (size_t i = 0; i < kernel->constraint_count; i++)
        if (kernel_constraint_dims(kernel, i))
            return true;
    return false;
}

bool part_takes_every_shape(const struct part *part)
{
    return !constrains_dims(part->candidate.kernel) &&
           !kernel_fixed_dims(part->candidate.kernel, &part->problem);
}

/* How well a kernel would serve the shapes that no winner can take; 0 if not at all. A GPU cannot
 * run the reference, so there any kernel is better than none. */
static int general_rank(const struct bundle *bundle, const struct kernel *kernel)
{
    const struct op *op = bundle->problem->op;
    if (kernel->op != op || format_of(kernel) != bundle->format || kernel->library ||
        kernel->specialize || !(kernel->dtypes >> bundle->problem->dtype & 1))
        return 0;
    bool is_named = op->general && strcmp(op->general, kernel->name) == 0;
    if (bundle_is_for_cpu(bundle))
        return is_named;
    return 1 + kernel->compete + 2 * !constrains_dims(kernel) + 4 * is_named;
}

/* The general kernel in its default config for a problem. Its kernel is NULL if there is none. */
static bool find_general(const struct bundle *bundle, const struct problem *problem,
                         const struct facts *facts, struct candidate *general, struct error *error)
{
    const struct catalog *catalog = bundle->request->catalog;
    int most = 0;
    *general = (struct candidate){0};
    for (size_t i = 0; i < catalog->kernel_count; i++) {
        const struct kernel *kernel = catalog->kernels[i];
        if (general_rank(bundle, kernel) <= most)
            continue;
        struct kernel_space *space = kernel_space_create(kernel, problem, facts, NULL, error);
        if (!space && error->code == ERROR_SYSTEM)
            return false;
        if (!space)
            continue;
        kernel_space_candidate(space, &space->default_point, general);
        kernel_space_free(space);
        most = general_rank(bundle, kernel);
    }
    return true;
}

/* Sets `index` only if there is a general kernel. */
static bool add_general(struct bundle *bundle, const struct problem *problem, size_t *index,
                        struct error *error)
{
    struct candidate general;
    if (!find_general(bundle, problem, &bundle->request->facts, &general, error))
        return false;
    if (general.kernel)
        *index = add_fallback(bundle, &general, problem);
    return true;
}

/* Picks the part that runs when OpenMP cannot give the others their threads. A part that is there
 * already and takes every shape is best, and then the general kernel as it would be on one core.
 * Failing those, any part will do that has one thread, or can be given one. */
static bool add_serial_part(struct bundle *bundle, struct error *error)
{
    const struct part *threaded = NULL, *single = NULL;
    for (const struct part *part = bundle->parts; part < bundle->parts + bundle->part_count;
         part++) {
        if (part_needs_threads(part))
            threaded = part;
        else if (part_takes_every_shape(part))
            bundle->serial = part;
        else if (!single && !part->candidate.kernel->specialize)
            single = part;
    }
    bundle->serial = threaded ? bundle->serial : NULL;
    if (!threaded || bundle->serial)
        return true;
    struct facts facts = bundle->request->facts;
    struct candidate serial;
    facts.of[FACT_CORES] = 1;
    if (!find_general(bundle, &threaded->problem, &facts, &serial, error))
        return false;
    if (!serial.kernel && single) {
        bundle->serial = single;
        return true;
    }
    if (!serial.kernel) {
        serial = threaded->candidate;
        struct value *threads = (struct value *)config_get(&serial.config, THREADS_KNOB);
        if (threads)
            threads->number = 1;
    }
    if (candidate_is_legal(&serial, &threaded->problem, &facts) &&
        !traits_of(serial.kernel->op, serial.kernel, 1).picks_team_size)
        bundle->serial = &bundle->parts[add_part(bundle, &serial, &threaded->problem, 1)];
    return true;
}

static const struct problem *largest_problem(const struct export_request *request)
{
    const struct problem *largest = &request->winners->problem;
    for (size_t i = 1; i < request->winner_count; i++)
        if (problem_effort(&request->winners[i].problem) > problem_effort(largest))
            largest = &request->winners[i].problem;
    return largest;
}

/* A specialized winner takes only its own shape, so the shapes near it get a general kernel: the
 * one that was tuned there, or else the default for that shape. On a CPU the defaults for a small
 * shape and a large one differ, if only in their threads. */
static bool add_neighbour_parts(struct bundle *bundle, struct error *error)
{
    for (size_t i = 0; i < bundle->request->winner_count; i++) {
        const struct export_winner *winner = &bundle->request->winners[i];
        bundle->part_near[i] = bundle->part_of[i];
        if (winner->is_of_span || !winner->candidate.kernel->specialize)
            continue;
        if (winner->general.kernel && format_of(winner->general.kernel) == bundle->format)
            bundle->part_near[i] = add_fallback(bundle, &winner->general, &winner->problem);
        else if (bundle_is_for_cpu(bundle) &&
                 !add_general(bundle, &winner->problem, &bundle->part_near[i], error))
            return false;
    }
    return true;
}

/* Gives each part from `first` on the shapes that it must not take. */
static bool list_rejections(struct bundle *bundle, size_t first, struct error *error)
{
    const struct rejection_source *source = &bundle->request->rejections;
    for (struct part *part = bundle->parts + first; part < bundle->parts + bundle->part_count;
         part++)
        if (source->list && !source->list(source->self, &part->candidate, &bundle->arena,
                                          &part->rejected, &part->rejected_count, error))
            return false;
    return true;
}

/* Whether a winner takes every shape on every CPU, so that no general kernel is needed. */
static bool is_covered(const struct bundle *bundle)
{
    for (const struct part *part = bundle->parts; part < bundle->parts + bundle->part_count; part++)
        if (part->winner && bundle_is_for_cpu(bundle) && !part->rejected_count &&
            !part->traits.names_instructions && part_takes_every_shape(part))
            return true;
    return false;
}

static bool add_other_parts(struct bundle *bundle, struct error *error)
{
    const struct export_request *request = bundle->request;
    size_t winning_parts = bundle->part_count;
    if (bundle->format->write_whole)
        return winning_parts == 1 ||
               fail(error, ERROR_INVALID, "shapes",
                    "%s is exported as it is, with one config: export one shape, whose file also "
                    "takes others. Several configs need one source in C, with no main, result or "
                    "knob in its flags, and an op with a reference in C",
                    request->winners->candidate.kernel->name);
    if (!add_neighbour_parts(bundle, error) ||
        (!is_covered(bundle) &&
         !add_general(bundle, largest_problem(request), &(size_t){0}, error)) ||
        (bundle_is_for_cpu(bundle) && !request->has_no_serial_part &&
         !add_serial_part(bundle, error)) ||
        !list_rejections(bundle, winning_parts, error))
        return false;
    if (bundle_is_for_cpu(bundle))
        add_fallback(bundle, &(struct candidate){0}, bundle->problem);
    return true;
}

bool bundle_make(struct bundle *bundle, const struct export_request *request, struct error *error)
{
    size_t count = request->winner_count;
    *bundle = (struct bundle){.request = request,
                              .problem = &request->winners->problem,
                              .format = choose_format(request)};
    bundle->parts =
        arena_array(&bundle->arena, 2 * count + MAX_FALLBACKS, sizeof(struct part), error);
    bundle->part_of = arena_array(&bundle->arena, count, sizeof(size_t), error);
    bundle->part_near = arena_array(&bundle->arena, count, sizeof(size_t), error);
    if (!bundle->parts || !bundle->part_of || !bundle->part_near || !find_dim_args(bundle, error))
        return false;
    for (size_t i = 0; i < count; i++) {
        const struct export_winner *winner = &request->winners[i];
        const struct kernel *kernel = winner->candidate.kernel;
        if (!format_of(kernel))
            return fail(error, ERROR_INVALID, "kernel",
                        "%s is host code in C, and for a GPU only a .cu source can be "
                        "exported: name another with kernel=NAME",
                        kernel->name);
        if (!suits_format(bundle, kernel))
            return fail(error, ERROR_INVALID, "shapes",
                        "%s and %s cannot share a file: name one with kernel=NAME", kernel->name,
                        request->winners->candidate.kernel->name);
        bundle->part_of[i] =
            add_part(bundle, &winner->candidate, &winner->problem, request->facts.of[FACT_CORES]);
        struct part *part = &bundle->parts[bundle->part_of[i]];
        part->winner = part->winner ? part->winner : winner;
        if (bundle->part_count > MAX_WINNING_PARTS)
            return fail(
                error, ERROR_LIMIT, "shapes",
                "these shapes' winners have over %d configs, which is too many for one file: "
                "narrow the dims, as in %s=1..64, or tune a span with \"together\"",
                MAX_WINNING_PARTS, bundle->problem->op->dims[0].name);
    }
    if (!list_rejections(bundle, 0, error) || !add_other_parts(bundle, error))
        return false;
    for (struct part *part = bundle->parts; part < bundle->parts + bundle->part_count; part++)
        if (part->candidate.kernel &&
            !(part->flags = candidate_flags(&part->candidate, &bundle->arena, error)))
            return false;
    bundle->compiler = bundle->format->compiler;
    bundle->extension = bundle->format->extension;
    struct argv before = {.arena = &bundle->arena}, after = {.arena = &bundle->arena};
    bundle->format->add_command(&before, &after, bundle);
    return (bundle->words_before = argv_finish(&before, error)) &&
           (bundle->words_after = argv_finish(&after, error));
}

struct formula_scope bundle_scope(const struct bundle *bundle, const struct part *part,
                                  struct value *slots)
{
    const struct kernel *kernel = part->candidate.kernel;
    kernel_fill_slots(&part->problem, &bundle->request->facts, slots);
    for (size_t i = 0; i < kernel->knob_count; i++)
        slots[kernel_knob_slot(kernel, i)] =
            *config_get(&part->candidate.config, kernel->knobs[i].name);
    return (struct formula_scope){slots, FACT_COUNT + SLOT_DIMS, kernel->op->dim_count};
}

const struct kernel *bundle_new_kernel(const struct bundle *bundle, size_t index)
{
    const struct kernel *kernel = bundle->parts[index].candidate.kernel;
    for (size_t i = 0; i < index; i++)
        if (bundle->parts[i].candidate.kernel == kernel)
            return NULL;
    return kernel;
}
