#include "tuner/playoff/finalist_checks.h"

#include <math.h>
#include <sys/param.h>

#include "tuner/catalog/checks.h"

enum {
    MAX_SCALAR_MIXES = 16, /* These are all the mixes of four scalars. */
    /* A finalist that has failed may have met another kernel's stray write, but it may also have a
     * race. So it must then pass this many times in a fresh worker. */
    PASSES_AFTER_A_FAILURE = 3,
    REUSE_TRIES = 6, /* Noise does not make a kernel seem to keep results so often in a row. */
    ODD_TRIES = 8,   /* Eight odd numbers in a row hold a multiple of 3, of 5 and of 7. */
};

/* These efforts are in flops or bytes. The large ragged shape has several blocks of a tiled kernel,
 * and the small one a few thousand elements. For a slow kernel they shrink, until a call takes
 * about the given time. */
static const double large_effort = 0x1p26, large_call_us = 3000, least_large_effort = 0x1p20;
static const double small_effort = 0x1p16, small_call_us = 300, least_small_effort = 0x1p11;
/* A check may take this long beyond its call, to load and to fill buffers, before it is a hang. */
static const double hang_slack_s = 2;
/* Calls are repeated to look for a race only if there is time for more than this many. */
static const double fewest_repeats = 4;
/* A built-in kernel with longer calls than this gets only the checks that depend on its shape. */
static const double costly_call_us = 1000;
/* A call this long is sampled singly, just as it is checked, and has plainly not skipped its work.
 * So it needs no check of a batch, or for kept results. */
static const double long_call_us = 5e4;
/* The tests of the built-in kernels look for races, so each job spends only this long on them. */
static const double built_in_repeat_s = 0.01;
/* A right kernel is no slower than this on new values, against those that it has just seen. */
static const double new_values_slowdown = 3, new_values_overhead_us = 3;

/* A series of checks of one candidate, which ends at the first that fails. */
struct checks {
    const struct trial_context *context;
    const struct candidate *candidate;
    double call_us;
    const struct deadline *deadline;
    struct verdict *verdict;
    struct error *error;
    bool faulted;       /* `error` is set, by a fault of the machine's */
    struct task task;   /* of the last check */
    struct sample call; /* of the last check */
};

static bool goes_on(const struct checks *checks)
{
    return !checks->faulted && checks->verdict->status == TRIAL_OK;
}

/* Returns true if the candidate passed. If the op's own code has no result for these inputs, it
 * neither passed nor failed. */
static bool run_check(struct checks *checks, const struct problem *shape, struct check check,
                      uint64_t seed_offset)
{
    const struct trial_context *context = checks->context;
    struct task *task = &checks->task;
    if (!goes_on(checks))
        return false;
    *task = context->task;
    task->problem = *shape;
    task->aside = !problem_equal(shape, &context->task.problem);
    task->seed += seed_offset;
    task->check = check;
    task->check.is_final = true;
    /* A short limit makes a hang on an odd shape a failure, and not the end of the play-off. */
    task->timeout_s =
        fmin(task->timeout_s, hang_slack_s + WORST_SHAPE_SLOWDOWN * checks->call_us * 1e-6);
    if (context->runner.check(context->runner.self, task, checks->candidate, checks->deadline,
                              &checks->call, checks->verdict, checks->error))
        return goes_on(checks);
    checks->faulted = checks->error->code != ERROR_INVALID && checks->error->code != ERROR_LIMIT;
    verdict_pass(checks->verdict);
    return false;
}

/* Lists the scalars, if any of them is not as it is in a timed call on this problem. */
static void append_scalars(const struct problem *problem, const struct layout *layout, char *text,
                           size_t size)
{
    struct layout timed;
    struct label list = {""};
    bool differs = !problem_layout(problem, false, &timed, &(struct error){0});
    for (size_t i = 0; i < layout->count; i++) {
        const struct operand *each = &layout->operands[i];
        if (each->role != ROLE_SCALAR)
            continue;
        differs = differs || each->value != timed.operands[i].value;
        text_append(list.text, sizeof list.text, "%s %s=%.10g", *list.text ? "," : "", each->name,
                    each->value);
    }
    if (differs)
        text_append(text, size, ", and the op's awkward arguments:%s", list.text);
}

/* Adds to a failure's message what the last check did that a trial does not. */
static void explain(const struct checks *checks)
{
    static const char *const positions[] = {
        [POSITION_ALIGNED] = "",
        [POSITION_MISALIGNED] = ", with unaligned pointers (if that is why, give it an \"align\")",
        [POSITION_PAGE_END] = ", with buffers that end at a page that cannot be read",
        [POSITION_PAGE_START] = ", with buffers that start after a page that cannot be read"};
    const struct task *task = &checks->task;
    const struct check *check = &task->check;
    char *text = checks->verdict->message;
    size_t size = sizeof checks->verdict->message;
    struct layout layout;
    struct error ignored;
    if (!problem_layout(&task->problem, check->awkward, &layout, &ignored))
        return;
    problem_mix_scalars(&task->problem, check->scalar_mix, &layout);
    text_append(text, size, " (on %s%s", problem_label(&task->problem).text,
                positions[check->position]);
    if (check->awkward)
        append_scalars(&task->problem, &layout, text, size);
    if (check->stale_outputs)
        text_append(text, size, ", with old numbers in the outputs");
    if (check->kind == CHECK_BATCH || check->kind == CHECK_REPEATS)
        text_append(text, size, ", after several calls in a row%s",
                    check->kind == CHECK_REPEATS ? ": its threads may race" : "");
    if (check->draw == DRAW_ONE_CHANGED || task->seed != checks->context->task.seed)
        text_append(text, size, ", with new values at the same addresses");
    if (check->draw > DRAW_ONE_CHANGED && *checks_describe_draw(check->draw, &layout).text)
        text_append(
            text, size,
            ", with %s: if it is not meant for such values, give the op's inputs a \"range\"",
            checks_describe_draw(check->draw, &layout).text);
    text_append(text, size, ")");
    if (!problem_equal(&task->problem, &checks->context->task.problem) && check->awkward)
        text_append(text, size, ". If it is not meant for that shape, say so in a constraint");
}

/* Checks the candidate with its buffers at awkward addresses, and returns false if the op cannot
 * handle this shape. A library is not held to the ends of pages: it cannot be mended, and a rival
 * that dropped out would flatter the other kernels. */
static bool check_edges(struct checks *checks, const struct problem *shape,
                        enum check_kind awkward_kind)
{
    bool is_library =
        checks->candidate->kernel->library && checks->candidate->kernel->origin == ORIGIN_BUILT_IN;
    struct check check = {awkward_kind, .awkward = true, .position = POSITION_MISALIGNED};
    bool passed = run_check(checks, shape, check, 0);
    check = (struct check){CHECK_FIRST_ROUND,
                           .position = is_library ? POSITION_ALIGNED : POSITION_PAGE_END};
    passed |= run_check(checks, shape, check, 0);
    check.position = POSITION_PAGE_START;
    return passed && (is_library || run_check(checks, shape, check, 0) || goes_on(checks));
}

static void check_scalars(struct checks *checks, const struct problem *shape)
{
    struct layout awkward;
    struct error ignored;
    struct check check = {CHECK_FIRST_ROUND, .awkward = true, .scalar_mix = 1};
    for (; check.scalar_mix < MAX_SCALAR_MIXES && problem_layout(shape, true, &awkward, &ignored) &&
           problem_mix_scalars(shape, check.scalar_mix, &awkward);
         check.scalar_mix++)
        run_check(checks, shape, check, 0);
}

/* Whether other draws give other inputs. An op's own check, or the user's data, may fix them all.
 */
static bool draws_inputs(const struct op *op)
{
    for (const struct arg *arg = op->args; !op->check && arg < op->args + op->arg_count; arg++)
        if ((arg->role == ROLE_IN || arg->role == ROLE_INOUT) &&
            (!*arg->data.id.hex || arg->has_range))
            return true;
    return false;
}

/* These checks all use the same addresses, so they catch a kernel that takes the same addresses to
 * mean the same values. */
static void check_values(struct checks *checks, const struct problem *shape)
{
    enum draw end = draws_inputs(shape->op) ? DRAW_COUNT : DRAW_TIMED + 1;
    for (enum draw draw = DRAW_TIMED; draw < end; draw++)
        run_check(checks, shape, (struct check){CHECK_FIRST_ROUND, .draw = draw}, 0);
    run_check(checks, shape, (struct check){.kind = CHECK_FIRST_ROUND}, 1);
    run_check(checks, shape, (struct check){CHECK_FIRST_ROUND, .stale_outputs = true}, 2);
}

/* The effort, within the limits, at which a call would take about `call_us`. */
static double effort_for(const struct checks *checks, double call_us, double least, double most)
{
    double affordable = problem_effort(&checks->context->task.problem) * call_us / checks->call_us;
    return fmax(least, fmin(most, affordable));
}

static bool is_legal(const struct checks *checks, const struct problem *shape)
{
    return candidate_is_legal(checks->candidate, shape, &checks->context->facts);
}

/* Gives a dim a size, if the candidate is then legal: alone, or with the dims that were tuned at
 * the same size, which a constraint may tie to it. */
static bool try_size(const struct checks *checks, size_t dim, int64_t size, struct problem *shape)
{
    const struct problem *tuned = &checks->context->task.problem;
    struct problem tried = *shape;
    tried.dims[dim] = size;
    if (!is_legal(checks, &tried)) {
        for (size_t i = 0; i < tuned->op->dim_count; i++)
            if (tuned->dims[i] == tuned->dims[dim])
                tried.dims[i] = size;
        if (!is_legal(checks, &tried))
            return false;
    }
    *shape = tried;
    return true;
}

/* Moves the dims of the tuned shape towards the wanted ones, one by one. Each becomes an odd
 * multiple of the least power of two that is legal, so that it still leaves a remainder for any
 * wider tile. */
static struct problem legal_shape_near(const struct checks *checks, const struct problem *wanted)
{
    const struct problem *tuned = &checks->context->task.problem;
    if (is_legal(checks, wanted))
        return *wanted;
    struct problem shape = *tuned;
    for (size_t dim = 0; dim < tuned->op->dim_count; dim++) {
        int64_t most = MIN(MAX_DIM, MAX(tuned->dims[dim], wanted->dims[dim]) + 2 * ODD_TRIES);
        bool found = false;
        for (int64_t unit = 1; unit <= most && !found; unit *= 2) {
            int64_t size = (wanted->dims[dim] / unit | 1) * unit;
            for (int i = 0; i < ODD_TRIES && size <= most && !found; i++, size += 2 * unit)
                found = try_size(checks, dim, size, &shape);
        }
    }
    return shape;
}

/* A shape of the tuned proportions and about that effort. Its dims are odd and unlike each other,
 * as far as the constraints allow, so that no tile divides them and no two can be confused. */
static struct problem ragged_shape(const struct checks *checks, double effort)
{
    static const int64_t excess[MAX_DIMS] = {3, 13, 7, 5, 11, 1, 9, 15};
    struct problem base = checks->context->task.problem, ragged = base;
    do {
        for (size_t i = 0; i < base.op->dim_count; i++)
            ragged.dims[i] = (base.dims[i] & ~INT64_C(1)) + excess[i];
    } while (problem_effort(&ragged) > effort && problem_halve(&base));
    return legal_shape_near(checks, &ragged);
}

static bool has_one_shape(const struct checks *checks)
{
    return checks->candidate->kernel->specialize || op_has_one_shape(checks->candidate->kernel->op);
}

static struct problem small_shape(const struct checks *checks)
{
    double effort = effort_for(checks, small_call_us, least_small_effort, small_effort);
    return has_one_shape(checks) ? checks->context->task.problem : ragged_shape(checks, effort);
}

/* Where the op cannot have all its dims ragged at once, as when one is a stride, it may still take
 * each alone. A dim only shrinks, so that it stays within any array of a fixed size. */
static void check_each_dim(struct checks *checks, const struct problem *shape)
{
    for (size_t dim = 0; !has_one_shape(checks) && dim < shape->op->dim_count; dim++) {
        struct problem wanted = *shape;
        wanted.dims[dim] = (MAX(2, shape->dims[dim]) - 2) | 1;
        wanted = legal_shape_near(checks, &wanted);
        if (!problem_equal(&wanted, shape))
            check_edges(checks, &wanted, CHECK_ALL_ROUNDS);
    }
}

/* Returns the smallest shape that both the candidate and the op can handle, and that is large
 * enough to hold many values. */
static struct problem check_other_shapes(struct checks *checks)
{
    const struct problem *tuned = &checks->context->task.problem;
    double effort = effort_for(checks, large_call_us, least_large_effort, large_effort);
    struct problem large = ragged_shape(checks, effort), small = small_shape(checks);
    struct problem least = *tuned, halved = *tuned;
    for (size_t i = 0; i < tuned->op->dim_count; i++)
        least.dims[i] = 1;
    least = legal_shape_near(checks, &least);
    effort = effort_for(checks, small_call_us, least_small_effort, small_effort);
    while (problem_effort(&halved) > effort && problem_halve(&halved))
        continue;
    if (!problem_equal(&large, &small) && !problem_equal(&large, tuned))
        check_edges(checks, &large, CHECK_ALL_ROUNDS);
    if (!problem_equal(&least, &small) && !problem_equal(&least, tuned))
        check_edges(checks, &least, CHECK_ALL_ROUNDS);
    if (check_edges(checks, &small, CHECK_ALL_ROUNDS))
        return small;
    if (!is_legal(checks, &halved) || !check_edges(checks, &halved, CHECK_ALL_ROUNDS)) {
        halved = *tuned;
        check_edges(checks, tuned, CHECK_ALL_ROUNDS);
    }
    check_each_dim(checks, &halved);
    return halved;
}

static void check_all(struct checks *checks)
{
    const struct problem *tuned = &checks->context->task.problem;
    struct problem shape = *tuned;
    bool is_costly =
        checks->candidate->kernel->origin == ORIGIN_BUILT_IN && checks->call_us > costly_call_us;
    run_check(checks, tuned, (struct check){.kind = CHECK_OTHER_ROUNDS}, 0);
    if (has_one_shape(checks))
        check_edges(checks, tuned, is_costly ? CHECK_FIRST_ROUND : CHECK_ALL_ROUNDS);
    else
        shape = check_other_shapes(checks);
    if (!is_costly || !problem_equal(&shape, tuned)) {
        check_scalars(checks, &shape);
        check_values(checks, &shape);
    }
    if (!is_costly && checks->call_us < long_call_us)
        run_check(checks, tuned, (struct check){CHECK_BATCH, .call_us = checks->call_us}, 0);
}

/* Explains a failure and, if it was on another shape than the tuned one, logs it for that shape. */
static bool conclude(const struct checks *checks)
{
    const struct failure_log *failures = checks->task.failures;
    enum trial_status status = checks->verdict->status;
    if (checks->faulted || status == TRIAL_OK || status == TRIAL_SKIPPED)
        return !checks->faulted;
    explain(checks);
    return !checks->task.aside || !failures ||
           failures->note(failures->self, &checks->task.problem, checks->candidate, checks->verdict,
                          checks->error);
}

/* A failure may depend on the checks before it, as when a kernel keeps values from an earlier call.
 * So it is all of them that are tried again in a fresh worker, and not the one that failed. */
bool finalist_check_edge_cases(const struct trial_context *context,
                               const struct candidate *candidate, double call_us,
                               const struct deadline *deadline, struct verdict *verdict,
                               struct error *error)
{
    struct checks checks = {context, candidate, call_us, deadline, verdict, .error = error};
    verdict_pass(verdict);
    check_all(&checks);
    if (!checks.faulted && (verdict->status == TRIAL_WRONG || verdict->status == TRIAL_CRASH)) {
        verdict_pass(verdict);
        for (int pass = 0; pass < PASSES_AFTER_A_FAILURE && goes_on(&checks); pass++)
            check_all(&checks);
    }
    return conclude(&checks);
}

/* A kernel that keeps its results, and gives them again for the same inputs, is right but is not
 * timed at its work. It shows by being far faster when the values repeat. Both calls of a pair come
 * after the buffers have been filled anew, so they find the caches alike. */
static void check_for_kept_results(struct checks *checks)
{
    const struct problem *tuned = &checks->context->task.problem;
    struct check first = {CHECK_FIRST_ROUND, .is_optional = true}, second = first;
    double new_us = INFINITY, again_us = INFINITY;
    second.stale_outputs = true;
    for (uint64_t try = 1; try <= REUSE_TRIES; try++) {
        if (!run_check(checks, tuned, first, try))
            return;
        new_us = fmin(new_us, checks->call.time_us);
        if (new_us < new_values_slowdown * checks->call_us + new_values_overhead_us ||
            !run_check(checks, tuned, second, try))
            return;
        again_us = fmin(again_us, checks->call.time_us);
        if (new_us < new_values_slowdown * again_us + new_values_overhead_us)
            return;
    }
    checks->task.check.stale_outputs = false;
    verdict_set(checks->verdict, TRIAL_WRONG,
                "a call takes %s on values that it has just seen, and %s on others: it must not "
                "keep results",
                text_duration(again_us).text, text_duration(new_us).text);
}

static double now_s(const struct checks *checks)
{
    return clock_now_s(checks->context->clock);
}

bool finalist_confirm(const struct trial_context *context, const struct candidate *candidate,
                      double call_us, double spare_s, const struct deadline *deadline,
                      struct verdict *verdict, struct error *error)
{
    /* Whole numbers show one term that a long sum drops, and high ones an accumulator that
     * overflows. */
    static const enum draw draws[] = {DRAW_WHOLE, DRAW_HIGH, DRAW_WIDE};
    const struct problem *tuned = &context->task.problem;
    struct checks checks = {
        context, candidate, call_us, deadline, verdict, .error = error, .task = context->task};
    checks.task.check.kind = CHECK_ALL_ROUNDS;
    if (!context->runner.check(context->runner.self, &checks.task, candidate, deadline,
                               &checks.call, verdict, error))
        return false;
    if (verdict->status != TRIAL_OK)
        return true;

    bool is_built_in = candidate->kernel->origin == ORIGIN_BUILT_IN;
    double until_s = now_s(&checks) + (is_built_in ? fmin(spare_s, built_in_repeat_s) : spare_s);
    if (!is_built_in && call_us < long_call_us)
        check_for_kept_results(&checks);
    for (size_t i = 0;
         draws_inputs(tuned->op) && i < LENGTH(draws) && now_s(&checks) + call_us * 1e-6 < until_s;
         i++)
        run_check(&checks, tuned,
                  (struct check){CHECK_FIRST_ROUND, .draw = draws[i], .is_optional = true}, 0);
    /* Threads meet more often on a small shape, but some kernels use them only on a large one. */
    struct problem small = small_shape(&checks);
    struct check repeats = {CHECK_REPEATS, .is_optional = true,
                            .repeat_s = (until_s - now_s(&checks)) / 2};
    if (!problem_equal(&small, tuned) && repeats.repeat_s > 0)
        run_check(&checks, &small, repeats, 0);
    repeats.repeat_s = until_s - now_s(&checks);
    if (repeats.repeat_s > fewest_repeats * call_us * 1e-6)
        run_check(&checks, tuned, repeats, 0);
    return conclude(&checks);
}
