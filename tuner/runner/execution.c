#include "tuner/runner/execution.h"

#include "tuner/runner/compilation.h"
#include "tuner/runner/worker_calls.h"

static bool locate(struct visit *visit, const struct candidate *candidate, char *path)
{
    const struct device *device = visit->station->device;
    struct unit unit;
    bool ok = device_unit(device, candidate, &visit->task->problem, &unit, visit->error);
    if (ok) {
        cache_path(device->host->builder.cache, &unit.key, path);
        visit->lacks_module |= !cache_is_whole(device->host->builder.cache, &unit.key);
    }
    unit_free(&unit);
    return ok;
}

static bool locate_support(struct visit *visit)
{
    const struct device *device = visit->station->device;
    if (!device->type->support_unit)
        return true;
    struct unit unit;
    bool ok = device->type->support_unit(device, &unit, visit->error);
    if (ok) {
        cache_path(device->host->builder.cache, &unit.key, visit->invocation.support_module);
        visit->lacks_module |= !cache_is_whole(device->host->builder.cache, &unit.key);
    }
    unit_free(&unit);
    return ok;
}

static bool describe(struct visit *visit, const struct candidate *candidate)
{
    const struct task *task = visit->task;
    const struct check *check = &task->check;
    struct workload *workload = memset(&visit->workload, 0, sizeof *workload);
    workload->seed = task->seed;
    workload->tolerance = task->problem.op->tolerance;
    workload->draw = check->draw;
    workload->stale_outputs = check->stale_outputs;
    workload->position = check->position;
    struct invocation *invocation = &visit->invocation;
    const struct kernel *kernel = candidate->kernel;
    for (size_t i = 0; i < kernel->knob_count; i++)
        invocation->knobs[i] = config_get(&candidate->config, kernel->knobs[i].name)->number;
    invocation->threads = (int)candidate_threads(candidate, task->conditions.max_threads);
    invocation->library = kernel->library;
    if (kernel->library && !source_has_directive(kernel->source, "pragma", "omp"))
        invocation->least_library_threads = (int)candidate_threads(candidate, 1);
    invocation->transfers = task->conditions.transfers;
    if (!problem_layout(&task->problem, check->awkward, &workload->layout, visit->error))
        return false;
    if (check->scalar_mix > 0)
        problem_mix_scalars(&task->problem, check->scalar_mix, &workload->layout);
    return locate(visit, NULL, workload->op_module) &&
           locate(visit, candidate, invocation->module) && locate_support(visit);
}

/* For when the cache has been deleted under a job. */
static bool build_again(struct visit *visit, const struct candidate *candidate)
{
    struct order order = {.candidate = *candidate};
    bool ok = compilation_run(visit->station->device, &visit->task->problem, &order, 1,
                              visit->deadline, visit->error);
    *visit->verdict = order.verdict;
    return ok;
}

/* Each argument, a copy to restore it from, the reference's result, and as much for the kernel.
 * Further runs of the reference take two more copies, and a double for each output element. */
static void make_room(const struct visit *visit)
{
    const struct layout *layout = &visit->workload.layout;
    size_t layout_size = (size_t)layout_bytes(layout);
    size_t bytes = 4 * layout_size + visit->invocation.work_bytes;
    if (!visit->task->problem.op->check && layout_size <= FURTHER_RUN_BYTES) {
        bytes += 2 * layout_size;
        for (size_t i = 0; i < layout->count; i++)
            bytes += layout->operands[i].role == ROLE_IN
                         ? 0
                         : layout->operands[i].count * sizeof(double);
    }
    station_make_room(visit->station, visit->task->aside, bytes);
}

static bool size_work(struct visit *visit, const struct candidate *candidate)
{
    const struct device *device = visit->station->device;
    struct facts facts = device_facts(device, &visit->task->conditions);
    size_t *bytes = &visit->invocation.work_bytes;
    struct error why;
    if (!candidate_work_bytes(candidate, &visit->task->problem, &facts, bytes, &why))
        verdict_set(visit->verdict, TRIAL_LAUNCH_ERROR, "%s", why.message);
    else if (*bytes > device->memory_bytes / 4)
        verdict_set(visit->verdict, TRIAL_LAUNCH_ERROR,
                    "work_bytes is %s, more than a quarter of the device's %s",
                    text_bytes((double)*bytes).text, text_bytes((double)device->memory_bytes).text);
    return visit->verdict->status == TRIAL_OK;
}

static bool vet(struct visit *visit, const struct candidate *candidate)
{
    const struct device *device = visit->station->device;
    struct error why;
    enum fitness fitness = FITNESS_FIT;
    if (device->type->vet)
        fitness =
            device->type->vet(device, candidate, &visit->task->problem, visit->invocation.module,
                              &visit->invocation.launches, &visit->station->readings, &why);
    if (fitness != FITNESS_FIT)
        verdict_set(visit->verdict,
                    fitness == FITNESS_HOPELESS ? TRIAL_SKIPPED : TRIAL_LAUNCH_ERROR, "%s",
                    why.message);
    return fitness == FITNESS_FIT;
}

/* Notes that the candidate runs next, and says whether a failure could be left from another's run.
 * One that leaks passes every try in a fresh worker, and fails again later in the same one. */
static bool admit(struct station *station, const struct candidate *candidate, bool again)
{
    struct digest name = {0};
    digest_add(&name, candidate->kernel->name);
    digest_add(&name, config_label(&candidate->config).text);
    bool is_suspect = again || strcmp(station->suspect.hex, name.hex) == 0;
    station->suspect = is_suspect ? name : (struct digest){0};
    return station->used && !is_suspect;
}

/* A stray write can outlive its trial. So a failure in a used worker is tried again in a fresh one
 * before the candidate is blamed, and no worker is kept after a failure. A time-out is not tried
 * again: that would cost as much again. Nor is a lost context, which names its culprit, nor a
 * timed call that left its work undone, which it may do only now and then. */
bool visit_pay(struct visit *visit, const struct candidate *candidate)
{
    struct station *station = visit->station;
    verdict_pass(visit->verdict);
    if (!describe(visit, candidate) || (visit->lacks_module && !build_again(visit, candidate)))
        return false;
    if (visit->verdict->status != TRIAL_OK || !size_work(visit, candidate) ||
        !vet(visit, candidate))
        return true;
    if (!station_expect_libraries(station, candidate->kernel, visit->error))
        return false;
    for (bool again = false;; again = true) {
        if (!station_ensure_worker(station, visit->deadline->cancel, visit->error)) {
            verdict_cut(visit->verdict, visit->deadline);
            return deadline_cancelled(visit->deadline);
        }
        make_room(visit);
        bool is_in_doubt = admit(station, candidate, again);
        visit->faulted = false;
        visit->answer = ANSWER_DONE;
        verdict_pass(visit->verdict);
        if (visit->batch)
            worker_calls_sample(visit, candidate);
        else if (again)
            worker_calls_check_under_load(visit, candidate);
        else
            worker_calls_check(visit, candidate);
        enum trial_status status = visit->verdict->status;
        if (!visit->faulted &&
            (status == TRIAL_OK || status == TRIAL_SKIPPED || visit->answer == ANSWER_REFUSED))
            return true;
        if (visit->answer == ANSWER_UNSUITED && (!is_in_doubt || visit->task->check.is_final))
            return false;
        worker_stop(&station->worker);
        bool is_final = visit->task->check.is_final || (visit->batch && status == TRIAL_WRONG);
        if (!is_in_doubt || is_final || status == TRIAL_TIMEOUT || visit->answer == ANSWER_LOST)
            return !visit->faulted;
    }
}
