#include "tuner/runner/execution.h"

#include "tuner/runner/compilation.h"
#include "tuner/runner/worker_calls.h"

static bool locate(struct execution *execution, const struct candidate *candidate, char *path)
{
    const struct device *device = execution->worker_state->device;
    struct unit unit;
    bool ok = device_unit(device, candidate, &execution->task->problem, &unit, execution->error);
    if (ok) {
        cache_path(device->host->builder.cache, &unit.key, path);
        execution->lacks_module |= !cache_is_whole(device->host->builder.cache, &unit.key);
    }
    unit_free(&unit);
    return ok;
}

static bool locate_support(struct execution *execution)
{
    const struct device *device = execution->worker_state->device;
    if (!device->type->support_unit)
        return true;
    struct unit unit;
    bool ok = device->type->support_unit(device, &unit, execution->error);
    if (ok) {
        cache_path(device->host->builder.cache, &unit.key, execution->invocation.support_module);
        execution->lacks_module |= !cache_is_whole(device->host->builder.cache, &unit.key);
    }
    unit_free(&unit);
    return ok;
}

static bool describe(struct execution *execution, const struct candidate *candidate)
{
    const struct task *task = execution->task;
    const struct check *check = &task->check;
    struct workload *workload = memset(&execution->workload, 0, sizeof *workload);
    workload->seed = task->seed;
    workload->tolerance = task->problem.op->tolerance;
    workload->draw = check->draw;
    workload->stale_outputs = check->stale_outputs;
    workload->position = check->position;
    struct invocation *invocation = &execution->invocation;
    const struct kernel *kernel = candidate->kernel;
    for (size_t i = 0; i < kernel->knob_count; i++)
        invocation->knobs[i] = config_get(&candidate->config, kernel->knobs[i].name)->number;
    invocation->threads = (int)candidate_threads(candidate, task->conditions.max_threads);
    invocation->library = kernel->library;
    if (kernel->library && !source_has_directive(kernel->source, "pragma", "omp"))
        invocation->least_library_threads = (int)candidate_threads(candidate, 1);
    invocation->transfers = task->conditions.transfers;
    if (!problem_layout(&task->problem, check->awkward, &workload->layout, execution->error))
        return false;
    if (check->scalar_mix > 0)
        problem_mix_scalars(&task->problem, check->scalar_mix, &workload->layout);
    return locate(execution, NULL, workload->op_module) &&
           locate(execution, candidate, invocation->module) && locate_support(execution);
}

/* For when the cache has been deleted under a job. */
static bool build_again(struct execution *execution, const struct candidate *candidate)
{
    struct trial trial = {.candidate = *candidate};
    bool ok = compilation_run(execution->worker_state->device, &execution->task->problem, &trial, 1,
                              execution->deadline, execution->error);
    *execution->verdict = trial.verdict;
    return ok;
}

/* Each argument, a copy to restore it from, the reference's result, and as much for the kernel.
 * Further runs of the reference take two more copies, and a double for each output element. */
static void make_room(const struct execution *execution)
{
    const struct layout *layout = &execution->workload.layout;
    size_t layout_size = (size_t)layout_bytes(layout);
    size_t bytes = 4 * layout_size + execution->invocation.work_bytes;
    if (!execution->task->problem.op->check && layout_size <= FURTHER_RUN_BYTES) {
        bytes += 2 * layout_size;
        for (size_t i = 0; i < layout->count; i++)
            bytes += layout->operands[i].role == ROLE_IN
                         ? 0
                         : layout->operands[i].count * sizeof(double);
    }
    worker_state_make_room(execution->worker_state, execution->task->aside, bytes);
}

static bool size_work(struct execution *execution, const struct candidate *candidate)
{
    const struct device *device = execution->worker_state->device;
    struct facts facts = device_facts(device, &execution->task->conditions);
    size_t *bytes = &execution->invocation.work_bytes;
    struct error why;
    if (!candidate_work_bytes(candidate, &execution->task->problem, &facts, bytes, &why))
        verdict_set(execution->verdict, TRIAL_LAUNCH_ERROR, "%s", why.message);
    else if (*bytes > device->memory_bytes / 4)
        verdict_set(execution->verdict, TRIAL_LAUNCH_ERROR,
                    "work_bytes is %s, more than a quarter of the device's %s",
                    text_bytes((double)*bytes).text, text_bytes((double)device->memory_bytes).text);
    return execution->verdict->status == TRIAL_OK;
}

static bool check_launches(struct execution *execution, const struct candidate *candidate)
{
    const struct device *device = execution->worker_state->device;
    struct error why;
    enum launch_check fitness = LAUNCH_OK;
    if (device->type->check_launches)
        fitness = device->type->check_launches(
            device, candidate, &execution->task->problem, execution->invocation.module,
            &execution->invocation.launches, &execution->worker_state->readings, &why);
    if (fitness != LAUNCH_OK)
        verdict_set(execution->verdict,
                    fitness == LAUNCH_TOO_SLOW ? TRIAL_SKIPPED : TRIAL_LAUNCH_ERROR, "%s",
                    why.message);
    return fitness == LAUNCH_OK;
}

/* Notes that the candidate runs next, and says whether a failure could be left from another's run.
 * One that leaks passes every try in a fresh worker, and fails again later in the same one. */
static bool admit(struct worker_state *worker_state, const struct candidate *candidate, bool again)
{
    struct digest name = {0};
    digest_add(&name, candidate->kernel->name);
    digest_add(&name, config_label(&candidate->config).text);
    bool is_suspect = again || strcmp(worker_state->suspect.hex, name.hex) == 0;
    worker_state->suspect = is_suspect ? name : (struct digest){0};
    return worker_state->used && !is_suspect;
}

/* A stray write can outlive its trial. So a failure in a used worker is tried again in a fresh one
 * before the candidate is blamed, and no worker is kept after a failure. A time-out is not tried
 * again: that would cost as much again. Nor is a lost context, which names its culprit, nor a
 * timed call that left its work undone, which it may do only now and then. */
bool runner_execute(struct execution *execution, const struct candidate *candidate)
{
    struct worker_state *worker_state = execution->worker_state;
    verdict_pass(execution->verdict);
    if (!describe(execution, candidate) ||
        (execution->lacks_module && !build_again(execution, candidate)))
        return false;
    if (execution->verdict->status != TRIAL_OK || !size_work(execution, candidate) ||
        !check_launches(execution, candidate))
        return true;
    if (!worker_state_expect_libraries(worker_state, candidate->kernel, execution->error))
        return false;
    for (bool again = false;; again = true) {
        if (!worker_state_ensure_worker(worker_state, execution->deadline->cancel,
                                        execution->error)) {
            verdict_cut(execution->verdict, execution->deadline);
            return deadline_cancelled(execution->deadline);
        }
        make_room(execution);
        bool is_in_doubt = admit(worker_state, candidate, again);
        execution->faulted = false;
        execution->answer = ANSWER_DONE;
        verdict_pass(execution->verdict);
        if (execution->batch)
            worker_calls_sample(execution, candidate);
        else if (again)
            worker_calls_check_under_load(execution, candidate);
        else
            worker_calls_check(execution, candidate);
        enum trial_status status = execution->verdict->status;
        if (!execution->faulted &&
            (status == TRIAL_OK || status == TRIAL_SKIPPED || execution->answer == ANSWER_REFUSED))
            return true;
        if (execution->answer == ANSWER_UNSUITED &&
            (!is_in_doubt || execution->task->check.is_final))
            return false;
        worker_stop(&worker_state->worker);
        bool is_final =
            execution->task->check.is_final || (execution->batch && status == TRIAL_WRONG);
        if (!is_in_doubt || is_final || status == TRIAL_TIMEOUT || execution->answer == ANSWER_LOST)
            return !execution->faulted;
    }
}
