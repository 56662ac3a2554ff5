#include "tuner/tuning/device_runner.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "tuner/measure/stopping.h"
#include "tuner/tuning/compilation.h"
#include "tuner/worker/worker.h"

/* A built-in op's code is known to end. Another's has as long as a call, and time to fill its
 * buffers. A probe's short limit is for the candidate alone. */
static const double built_in_op_timeout_s = 600, probed_op_timeout_s = 30;
static const double op_overhead_s = 2, op_bytes_per_s = 2e7;
/* Code that has run this long when the budget ends is named as the cause. */
static const double telling_wait_s = 0.25;
/* Beside the calls, a request may have to load a module. */
static const double overhead_s = 0.5;
/* On a GPU it also copies the buffers both ways, a library has hundreds of megabytes to load, and
 * each call may be restored and waited for on its own. */
static const double gpu_overhead_s = 2, gpu_library_overhead_s = 30, gpu_call_overhead_s = 2e-4;
static const double host_bytes_per_s = 2e8, gpu_bytes_per_s = 2e10;
static const double exercise_us = 2e5;

struct device_runner {
    const struct device *device;
    struct worker worker;
    bool used;         /* the worker has run some candidate's code */
    ino_t cache_inode; /* of the folder that the worker may read */
    _Atomic int64_t starts;
    struct readings readings;
    struct prepared {
        size_t room_bytes; /* the most that its buffers may have grown to */
        bool holds_timed_inputs;
        struct workload workload;
    } workspaces[WORKSPACE_COUNT];
};

/* One check or sample of a candidate. */
struct visit {
    struct device_runner *runner;
    const struct task *task;
    const struct deadline *deadline;
    const struct batch *batch; /* NULL for a check */
    struct sample *sample;
    struct verdict *verdict;
    struct error *error;
    struct workload workload;
    struct invocation invocation;
    bool lacks_module;
    bool faulted;       /* `error` is set */
    enum answer answer; /* the last */
};

static void limit_memory(struct device_runner *runner)
{
    const struct device *device = runner->device;
    runner->worker.memory_bytes = device->host->kernel_memory_bytes + device->worker_own_bytes;
    for (size_t i = 0; i < WORKSPACE_COUNT; i++)
        runner->worker.memory_bytes += runner->workspaces[i].room_bytes;
}

static void forget_workspaces(struct device_runner *runner)
{
    memset(runner->workspaces, 0, sizeof runner->workspaces);
    limit_memory(runner);
}

/* A confined worker cannot read a cache that was deleted and made anew after it started. */
static bool ensure_worker(struct device_runner *runner, const atomic_bool *cancel,
                          struct error *error)
{
    struct stat cache = {0};
    stat(runner->device->host->builder.cache->folder, &cache);
    if (worker_is_alive(&runner->worker) && cache.st_ino == runner->cache_inode)
        return true;
    worker_stop(&runner->worker);
    runner->used = false;
    runner->cache_inode = cache.st_ino;
    runner->starts++;
    forget_workspaces(runner);
    return worker_start(&runner->worker, cancel, error);
}

static bool can_run(void *self, const struct kernel *kernel, struct error *why)
{
    struct provenance provenance;
    return device_provenance(((struct device_runner *)self)->device, kernel, &provenance, why);
}

static bool is_built(void *self, const struct task *task, const struct candidate *candidate)
{
    const struct device *device = ((struct device_runner *)self)->device;
    struct unit unit;
    struct error ignored;
    bool built = device_unit(device, candidate, &task->problem, &unit, &ignored) &&
                 cache_has(device->host->builder.cache, &unit.key);
    unit_free(&unit);
    return built;
}

static struct compilation *start_build(void *self, const struct task *task,
                                       const struct order *orders, size_t count,
                                       struct error *error)
{
    const struct device *device = ((struct device_runner *)self)->device;
    return compilation_start(device, &task->problem, orders, count, error);
}

static bool build(void *self, const struct task *task, struct order *orders, size_t count,
                  const struct deadline *deadline, struct error *error)
{
    struct compilation *compilation = start_build(self, task, orders, count, error);
    struct build_times times;
    return compilation && compilation_finish(compilation, orders, deadline, &times, error);
}

static bool locate(struct visit *visit, const struct candidate *candidate, char *path)
{
    const struct device *device = visit->runner->device;
    struct unit unit;
    bool ok = device_unit(device, candidate, &visit->task->problem, &unit, visit->error);
    if (ok) {
        cache_path(device->host->builder.cache, &unit.key, path);
        visit->lacks_module |= !cache_has(device->host->builder.cache, &unit.key);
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
           locate(visit, NULL, workload->op_module) && locate(visit, candidate, invocation->module);
}

/* For when the cache has been deleted under a job. */
static bool build_again(struct visit *visit, const struct candidate *candidate)
{
    struct order order = {.candidate = *candidate};
    bool ok = build(visit->runner, visit->task, &order, 1, visit->deadline, visit->error);
    *visit->verdict = order.verdict;
    return ok;
}

/* Each argument, a copy to restore it from, the reference's result, and as much for the kernel. */
static void make_room(const struct visit *visit)
{
    struct prepared *workspace = &visit->runner->workspaces[visit->task->aside];
    size_t bytes = 4 * (size_t)layout_bytes(&visit->workload.layout) + visit->invocation.work_bytes;
    workspace->room_bytes = MAX(workspace->room_bytes, bytes);
    limit_memory(visit->runner);
}

static bool size_work(struct visit *visit, const struct candidate *candidate)
{
    const struct device *device = visit->runner->device;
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
    const struct device *device = visit->runner->device;
    struct error why;
    enum fitness fitness = FITNESS_FIT;
    if (device->type->vet)
        fitness =
            device->type->vet(device, candidate, &visit->task->problem, visit->invocation.module,
                              &visit->invocation.launches, &visit->runner->readings, &why);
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

static void blame_op(struct visit *visit, enum exchange exchange, const struct worker_reply *reply)
{
    const struct op *op = visit->task->problem.op;
    const char *code = op->check ? "check" : "reference";
    struct problem_label label = problem_label(&visit->task->problem);
    visit->faulted = true;
    if (exchange == EXCHANGE_REPLIED) {
        error_set(visit->error, ERROR_SYSTEM, NULL, "cannot prepare %s: %s", label.text,
                  reply->message);
    } else if (exchange == EXCHANGE_TIMED_OUT) {
        visit->verdict->status = TRIAL_TIMEOUT;
        error_set(
            visit->error, ERROR_INVALID, "op",
            "the op %s is at fault: on %s, its %s did not return within %.3g s: if it is only "
            "slow, raise timeout_s",
            op->name, label.text, code, op_timeout_s(visit));
    } else {
        error_set(visit->error, ERROR_INVALID, "op", "the op %s is at fault: on %s, its %s %s",
                  op->name, label.text, code, reply->message);
    }
}

static bool runs_op_code(const struct op *op, enum verb verb)
{
    return verb == VERB_PREPARE ||
           (verb == VERB_VERIFY && op->check && op->origin != ORIGIN_BUILT_IN);
}

static void note_cut(struct visit *visit, enum verb verb, double waited_s)
{
    const struct op *op = visit->task->problem.op;
    verdict_cut(visit->verdict, visit->deadline);
    if (runs_op_code(op, verb) && op->origin != ORIGIN_BUILT_IN && waited_s > telling_wait_s &&
        !deadline_cancelled(visit->deadline))
        verdict_set(visit->verdict, TRIAL_SKIPPED,
                    "the op %s is at fault: its %s did not return in the %.3g s that were left: if "
                    "it is only slow, raise budget_s",
                    op->name, op->check ? "check" : "reference", waited_s);
}

static void blame_candidate(struct visit *visit, enum exchange exchange,
                            const struct worker_reply *reply)
{
    if (exchange == EXCHANGE_TIMED_OUT)
        verdict_set(visit->verdict, TRIAL_TIMEOUT, "a call did not return within %g s",
                    visit->task->timeout_s);
    else if (exchange == EXCHANGE_DIED)
        verdict_set(visit->verdict, TRIAL_CRASH, "the worker %s", reply->message);
    else if (reply->answer == ANSWER_LOST)
        verdict_set(visit->verdict, TRIAL_CRASH, "the context was lost: %s", reply->message);
    else
        verdict_set(visit->verdict,
                    reply->answer == ANSWER_WRONG ? TRIAL_WRONG : TRIAL_LAUNCH_ERROR, "%s",
                    reply->message);
    confinement_explain(&visit->runner->device->host->confinement, visit->verdict->message,
                        sizeof visit->verdict->message);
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
            worker_exchange(&visit->runner->worker, request, timeout_s, visit->deadline, reply);
    if (exchange == EXCHANGE_REPLIED) {
        visit->answer = reply->answer;
        readings_update(&visit->runner->readings, &reply->readings);
    }
    if (exchange == EXCHANGE_REPLIED && reply->answer == ANSWER_DONE)
        return true;
    if (exchange == EXCHANGE_CUT)
        note_cut(visit, request->verb, clock_monotonic_s() - asked_at_s);
    else if (exchange == EXCHANGE_REPLIED
                 ? request->verb == VERB_PREPARE || reply->answer == ANSWER_FAULT
                 : runs_op_code(visit->task->problem.op, request->verb))
        blame_op(visit, exchange, reply);
    else
        blame_candidate(visit, exchange, reply);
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
    struct prepared *workspace = &visit->runner->workspaces[visit->task->aside];
    workspace->holds_timed_inputs = prepared && *round == TIMED_ROUND;
    memcpy(&workspace->workload, &visit->workload, sizeof visit->workload);
    return prepared;
}

static double overhead_of_s(const struct visit *visit, const struct batch *batch)
{
    if (visit->runner->device->type->is_host)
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
    visit->runner->used = true;
    if (!ask(visit, &request, timeout_s + 2 * batch_duration_s(batch) + overhead_of_s(visit, batch),
             &reply))
        return false;
    if (reply.time_us > timeout_s * 1e6) {
        blame_candidate(visit, EXCHANGE_TIMED_OUT, &reply);
        return false;
    }
    /* No clock shows a call to take no time at all, and a ratio must not divide by it. */
    *visit->sample = (struct sample){fmax(reply.time_us, 1e-4), reply.disturbed != 0};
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
    struct prepared *workspace = &visit->runner->workspaces[visit->task->aside];
    int round = TIMED_ROUND;
    if ((workspace->holds_timed_inputs && workload_equal(&workspace->workload, &visit->workload)) ||
        prepare(visit, &round))
        run(visit, VERB_SAMPLE, visit->batch);
}

/* A stray write can outlive its trial. So a failure in a used worker is tried again in a fresh one
 * before the candidate is blamed, and no worker is kept after a failure. A time-out is not tried
 * again: that would cost as much again. Nor is a lost context, which names its culprit. */
static bool pay(struct visit *visit, const struct candidate *candidate)
{
    struct device_runner *runner = visit->runner;
    verdict_pass(visit->verdict);
    if (!describe(visit, candidate) || (visit->lacks_module && !build_again(visit, candidate)))
        return false;
    if (visit->verdict->status != TRIAL_OK || !size_work(visit, candidate) ||
        !vet(visit, candidate))
        return true;
    for (bool again = false;; again = true) {
        if (!ensure_worker(runner, visit->deadline->cancel, visit->error)) {
            verdict_cut(visit->verdict, visit->deadline);
            return deadline_cancelled(visit->deadline);
        }
        make_room(visit);
        bool was_used = runner->used;
        visit->faulted = false;
        visit->answer = ANSWER_DONE;
        verdict_pass(visit->verdict);
        (visit->batch ? take_sample : again ? check_hard : check_rounds)(visit);
        enum trial_status status = visit->verdict->status;
        if (!visit->faulted &&
            (status == TRIAL_OK || status == TRIAL_SKIPPED || visit->answer == ANSWER_REFUSED))
            return true;
        worker_stop(&runner->worker);
        if (!was_used || status == TRIAL_TIMEOUT || visit->answer == ANSWER_LOST)
            return !visit->faulted;
    }
}

static bool check(void *self, const struct task *task, const struct candidate *candidate,
                  const struct deadline *deadline, struct sample *last_call,
                  struct verdict *verdict, struct error *error)
{
    struct visit visit = {self, task, deadline, NULL, last_call, verdict, .error = error};
    *last_call = (struct sample){0};
    visit.runner->readings = (struct readings){0};
    return pay(&visit, candidate);
}

static bool sample(void *self, const struct task *task, const struct candidate *candidate,
                   const struct batch *batch, const struct deadline *deadline,
                   struct sample *result, struct verdict *verdict, struct error *error)
{
    struct visit visit = {self, task, deadline, batch, result, verdict, .error = error};
    return pay(&visit, candidate);
}

static void give_readings(void *self, struct readings *readings)
{
    *readings = ((struct device_runner *)self)->readings;
}

struct device_runner *device_runner_create(const struct device *device, struct error *error)
{
    struct device_runner *runner = allocated(calloc(1, sizeof *runner), error);
    if (!runner)
        return NULL;
    runner->device = device;
    runner->worker.argv = device->worker_argv;
    runner->worker.environment = device->worker_environment;
    runner->worker.file_bytes = device->worker_file_bytes;
    runner->worker.guard =
        confinement_guard(&device->host->confinement,
                          device->type->is_host ? CONFINED_CPU_WORKER : CONFINED_GPU_WORKER);
    if (ensure_worker(runner, NULL, error))
        return runner;
    free(runner);
    return NULL;
}

void device_runner_free(struct device_runner *runner)
{
    if (runner)
        worker_stop(&runner->worker);
    free(runner);
}

struct runner device_runner_interface(struct device_runner *runner)
{
    return (struct runner){.self = runner,
                           .can_run = can_run,
                           .is_built = is_built,
                           .build = build,
                           .check = check,
                           .sample = sample,
                           .read = give_readings,
                           .start_build = runner->device->type->is_host ? NULL : start_build,
                           .finish_build = compilation_finish,
                           .drop_build = compilation_drop};
}

void device_runner_rest(struct device_runner *runner)
{
    struct error ignored; /* the next job tries again, and reports it */
    struct worker_reply reply;
    if (worker_is_alive(&runner->worker))
        worker_exchange(&runner->worker, &(struct worker_request){.verb = VERB_REST}, 1,
                        &(struct deadline){.at_s = INFINITY}, &reply);
    forget_workspaces(runner);
    if (process_resident_bytes(&runner->worker.process) > runner->worker.memory_bytes)
        worker_stop(&runner->worker);
    ensure_worker(runner, NULL, &ignored);
}

void device_runner_release(struct device_runner *runner)
{
    worker_stop(&runner->worker);
}

int device_runner_pid(const struct device_runner *runner)
{
    return atomic_load(&runner->worker.pid);
}

int64_t device_runner_restarts(const struct device_runner *runner)
{
    return atomic_load(&runner->starts) - 1;
}
