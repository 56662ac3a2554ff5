#include "tuner/tuning/visit.h"

#include <math.h>

#include "tuner/measure/stopping.h"
#include "tuner/tuning/blame.h"
#include "tuner/tuning/compilation.h"

/* A built-in op's code is known to end. Another's has as long as a call, and time to fill its
 * buffers. A probe's short limit is for the candidate alone. */
static const double built_in_op_timeout_s = 600, probed_op_timeout_s = 30;
static const double op_overhead_s = 2, op_bytes_per_s = 2e7;
/* Beside the calls, a request may have to load a module. */
static const double overhead_s = 0.5;
/* On a GPU it also copies the buffers both ways, a library has hundreds of megabytes to load, and
 * each call may be restored and waited for on its own. */
static const double gpu_overhead_s = 2, gpu_library_overhead_s = 30, gpu_call_overhead_s = 2e-4;
static const double host_bytes_per_s = 2e8, gpu_bytes_per_s = 2e10;
static const double exercise_us = 2e5;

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
    struct workload *workload = memset(&visit->workload, 0, sizeof *workload);
    workload->seed = task->seed;
    workload->tolerance = task->problem.op->tolerance;
    workload->misaligned = task->awkward;
    struct invocation *invocation = &visit->invocation;
    const struct kernel *kernel = candidate->kernel;
    for (size_t i = 0; i < kernel->knob_count; i++)
        invocation->knobs[i] = config_get(&candidate->config, kernel->knobs[i].name)->number;
    invocation->threads = (int)candidate_threads(candidate, task->conditions.max_threads);
    invocation->library = kernel->library;
    invocation->transfers = task->conditions.transfers;
    return problem_layout(&task->problem, task->awkward, &workload->layout, visit->error) &&
           locate(visit, NULL, workload->op_module) &&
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

/* Each argument, a copy to restore it from, the reference's result, and as much for the kernel. */
static void make_room(const struct visit *visit)
{
    size_t bytes = 4 * (size_t)layout_bytes(&visit->workload.layout) + visit->invocation.work_bytes;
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

static double op_timeout_s(const struct visit *visit)
{
    const struct task *task = visit->task;
    if (task->problem.op->origin == ORIGIN_BUILT_IN)
        return built_in_op_timeout_s;
    return fmax(task->timeout_s, task->awkward ? probed_op_timeout_s : 0) + op_overhead_s +
           layout_bytes(&visit->workload.layout) / op_bytes_per_s;
}

/* False if the visit cannot go on; its verdict or its fault then says why. */
static bool ask(struct visit *visit, struct worker_request *request, double timeout_s,
                struct worker_reply *reply)
{
    request->workspace = visit->task->aside;
    enum exchange exchange = EXCHANGE_CUT;
    double asked_at_s = clock_monotonic_s();
    if (!deadline_passed(visit->deadline, asked_at_s))
        exchange =
            worker_exchange(&visit->station->worker, request, timeout_s, visit->deadline, reply);
    if (exchange == EXCHANGE_REPLIED) {
        visit->answer = reply->answer;
        readings_update(&visit->station->readings, &reply->readings);
    }
    if (exchange == EXCHANGE_REPLIED && reply->answer == ANSWER_DONE)
        return true;
    blame_assign(visit, &(struct failure){request->verb, exchange, reply,
                                          clock_monotonic_s() - asked_at_s, timeout_s});
    return false;
}

static bool prepare(struct visit *visit, int *round)
{
    struct worker_request request = {.verb = VERB_PREPARE, .prepare.round = *round};
    struct worker_reply reply;
    memcpy(&request.prepare.workload, &visit->workload, sizeof visit->workload);
    bool prepared = ask(visit, &request, op_timeout_s(visit), &reply);
    if (prepared && reply.round < *round)
        *round = reply.round;
    struct prepared *workspace = &visit->station->workspaces[visit->task->aside];
    workspace->holds_timed_inputs = prepared && *round == TIMED_ROUND;
    memcpy(&workspace->workload, &visit->workload, sizeof visit->workload);
    return prepared;
}

static double overhead_of_s(const struct visit *visit, const struct batch *batch)
{
    if (visit->station->device->type->is_host)
        return overhead_s;
    double bytes = layout_bytes(&visit->workload.layout);
    return (visit->invocation.library ? gpu_library_overhead_s : gpu_overhead_s) +
           bytes / host_bytes_per_s +
           (double)batch->calls * (gpu_call_overhead_s + bytes / gpu_bytes_per_s);
}

static bool run(struct visit *visit, enum verb verb, const struct batch *batch)
{
    struct worker_request request = {.verb = verb, .run = {visit->invocation, *batch}};
    struct worker_reply reply;
    double timeout_s = visit->task->timeout_s;
    visit->station->used = true;
    if (!ask(visit, &request, timeout_s + 2 * batch_duration_s(batch) + overhead_of_s(visit, batch),
             &reply))
        return false;
    if (reply.time_us > timeout_s * 1e6) {
        blame_assign(visit,
                     &(struct failure){verb, EXCHANGE_TIMED_OUT, &reply, timeout_s, timeout_s});
        return false;
    }
    /* No clock shows a call to take no time at all, and a ratio must not divide by it. */
    *visit->sample = (struct sample){fmax(reply.time_us, 1e-4), reply.disturbed != 0, reply.tick_us,
                                     reply.settle_s};
    return true;
}

static void check_rounds(struct visit *visit)
{
    struct worker_request verify = {.verb = VERB_VERIFY};
    struct worker_reply reply;
    for (int round = FIRST_ROUND; round >= TIMED_ROUND; round--) {
        if (!prepare(visit, &round) || !run(visit, VERB_CALL, &(struct batch){.calls = 1}) ||
            !ask(visit, &verify, op_timeout_s(visit), &reply))
            return;
        /* Giving up between calls keeps the worker warm, as stopping one would not. */
        double call_s = visit->sample->time_us * 1e-6;
        if (round > 0 && clock_monotonic_s() + round * call_s > visit->deadline->at_s) {
            verdict_set(visit->verdict, TRIAL_SKIPPED,
                        "a call takes %s, too long for the time left: raise budget_s to try it",
                        text_duration(call_s * 1e6).text);
            visit->verdict->slow_call_s = call_s;
            return;
        }
    }
}

/* What went wrong in a used worker may have needed many calls to show, or a lucky race. */
static void check_hard(struct visit *visit)
{
    check_rounds(visit);
    if (visit->faulted || visit->verdict->status != TRIAL_OK)
        return;
    struct batch batch = {.calls = (int64_t)(exercise_us / visit->sample->time_us),
                          .expected_us = visit->sample->time_us};
    if (batch.calls > 0 && run(visit, VERB_SAMPLE, &batch))
        check_rounds(visit);
}

static void take_sample(struct visit *visit)
{
    struct prepared *workspace = &visit->station->workspaces[visit->task->aside];
    int round = TIMED_ROUND;
    if ((workspace->holds_timed_inputs && workload_equal(&workspace->workload, &visit->workload)) ||
        prepare(visit, &round))
        run(visit, VERB_SAMPLE, visit->batch);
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
 * again: that would cost as much again. Nor is a lost context, which names its culprit. */
bool visit_pay(struct visit *visit, const struct candidate *candidate)
{
    struct station *station = visit->station;
    verdict_pass(visit->verdict);
    if (!describe(visit, candidate) || (visit->lacks_module && !build_again(visit, candidate)))
        return false;
    if (visit->verdict->status != TRIAL_OK || !size_work(visit, candidate) ||
        !vet(visit, candidate))
        return true;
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
        (visit->batch ? take_sample : again ? check_hard : check_rounds)(visit);
        enum trial_status status = visit->verdict->status;
        if (!visit->faulted &&
            (status == TRIAL_OK || status == TRIAL_SKIPPED || visit->answer == ANSWER_REFUSED))
            return true;
        worker_stop(&station->worker);
        if (!is_in_doubt || status == TRIAL_TIMEOUT || visit->answer == ANSWER_LOST)
            return !visit->faulted;
    }
}
