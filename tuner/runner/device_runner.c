#include "tuner/runner/device_runner.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "tuner/device/dependencies.h"
#include "tuner/device/steal.h"
#include "tuner/runner/compilation.h"
#include "tuner/runner/execution.h"

enum {
    /* A worker holds each argument, a copy to restore it from and the reference's result, and the
       kernel may use as much again. Further runs of the reference take two more copies. */
    ARGUMENT_COPIES = 4,
    FURTHER_RUN_COPIES = 2,
};

/* A kernel's scratch memory may take this share of the device's, as the arguments need the rest. */
static const double most_work_share = 0.25;
/* Freeing buffers is quick, so a worker that takes this long over it is replaced. */
static const double trim_timeout_s = 1;

/* Limits the worker's memory to what a kernel may use and what the workspaces have room for. */
static void limit_memory(struct device_runner *runner)
{
    const struct device *device = runner->device;
    runner->worker.memory_bytes = device->host->kernel_memory_bytes + device->worker_own_bytes;
    for (size_t i = 0; i < WORKSPACE_COUNT; i++)
        runner->worker.memory_bytes += runner->workspaces[i].room_bytes;
}

static void forget_workspaces(struct device_runner *runner)
{
    for (size_t i = 0; i < WORKSPACE_COUNT; i++) {
        runner->workspaces[i].room_bytes = 0;
        runner->workspaces[i].holds_timed_inputs = false;
    }
    limit_memory(runner);
}

/* A confined worker cannot read a cache that was deleted and made anew after it started. And
 * it knows modules by their paths, so it would go on with one that has been replaced. */
static bool ensure_worker(struct device_runner *runner, const atomic_bool *cancel,
                          struct error *error)
{
    struct stat cache = {0};
    stat(runner->device->host->builder.cache->folder, &cache);
    int64_t replacements = runner->device->host->builder.cache->replacements;
    if (worker_is_alive(&runner->worker) && cache.st_ino == runner->cache_inode &&
        replacements == runner->cache_replacements)
        return true;
    worker_stop(&runner->worker);
    runner->used = false;
    runner->suspect = (struct digest){0};
    runner->cache_inode = cache.st_ino;
    runner->cache_replacements = replacements;
    runner->starts++;
    forget_workspaces(runner);
    return worker_start(&runner->worker, cancel, error);
}

/* Gives the path of a unit's module, if the unit could be made, and frees the unit. */
static bool locate(struct execution *execution, bool is_made, struct unit *unit, char *path)
{
    struct cache *cache = execution->runner->device->host->builder.cache;
    if (is_made) {
        cache_path(cache, &unit->key, path);
        execution->lacks_module |= !cache_is_whole(cache, &unit->key);
    }
    unit_free(unit);
    return is_made;
}

/* Finds the modules of the op's check, of the candidate, and of hone's own kernels if the device
 * has any. They are built again if the cache has been deleted under the job. */
static bool locate_modules(struct execution *execution)
{
    const struct device *device = execution->runner->device;
    const struct problem *problem = &execution->task->problem;
    struct error *error = execution->error;
    struct unit unit;
    bool ok = locate(execution, device_unit(device, NULL, problem, &unit, error), &unit,
                     execution->workload.op_module) &&
              locate(execution, device_unit(device, execution->candidate, problem, &unit, error),
                     &unit, execution->invocation.module) &&
              (!device->type->support_unit ||
               locate(execution, device->type->support_unit(device, &unit, error), &unit,
                      execution->invocation.support_module));
    if (!ok || !execution->lacks_module)
        return ok;
    struct trial trial = {.candidate = *execution->candidate};
    ok = compilation_run(device, problem, &trial, 1, execution->deadline, error);
    *execution->verdict = trial.verdict;
    return ok;
}

static void set_knobs(struct invocation *invocation, const struct candidate *candidate)
{
    const struct kernel *kernel = candidate->kernel;
    for (size_t i = 0; i < kernel->knob_count; i++)
        invocation->knobs[i] = config_get(&candidate->config, kernel->knobs[i].name)->number;
    invocation->library = kernel->library;
    invocation->packs = kernel->packed_bytes != NULL;
}

/* The op's module is then that of its kernel's default config. */
static bool describe_reference(struct execution *execution)
{
    const struct device *device = execution->runner->device;
    const struct problem *problem = &execution->task->problem;
    struct invocation *invocation = &execution->reference;
    struct error *error = execution->error;
    struct candidate reference;
    *invocation = (struct invocation){0};
    text_copy(invocation->module, PATH_MAX, execution->workload.op_module);
    text_copy(invocation->support_module, PATH_MAX, execution->invocation.support_module);
    if (!device_reference(device, problem, &reference, error) ||
        !candidate_work_bytes(&reference, problem, &device->facts, &invocation->work_bytes, error))
        return false;
    set_knobs(invocation, &reference);
    if (device->type->check_launches(device, &reference, problem, invocation->module,
                                     &invocation->launches, &(struct readings){0},
                                     error) != LAUNCH_IMPOSSIBLE)
        return true;
    error->code = ERROR_INVALID;
    return fail_at(error, "the default config, which stands in for a reference, cannot run");
}

static enum standard standard_of(const struct op *op)
{
    if (op->has_answers)
        return STANDARD_ANSWERS;
    return op_trusts_default(op) && op->reference_kernel &&
                   op->reference_kernel->device != DEVICE_CPU
               ? STANDARD_ON_DEVICE
               : STANDARD_OP_MODULE;
}

/* Fills in the workload and the invocation that the worker will be sent. */
static bool describe(struct execution *execution)
{
    const struct candidate *candidate = execution->candidate;
    const struct task *task = execution->task;
    const struct check *check = &task->check;
    struct workload *workload = memset(&execution->workload, 0, sizeof *workload);
    workload->seed = task->seed;
    workload->tolerance = task->problem.op->tolerance;
    workload->standard = standard_of(task->problem.op);
    workload->draw = check->draw;
    workload->stale_outputs = check->stale_outputs;
    workload->position = check->position;
    struct invocation *invocation = &execution->invocation;
    const struct kernel *kernel = candidate->kernel;
    set_knobs(invocation, candidate);
    invocation->threads = (int)candidate_threads(candidate, task->conditions.max_threads);
    if (kernel->library && !source_has_directive(kernel->source, "pragma", "omp"))
        invocation->least_library_threads = (int)candidate_threads(candidate, 1);
    invocation->transfers = task->conditions.transfers;
    if (!problem_layout(&task->problem, check->awkward, &workload->layout, execution->error))
        return false;
    if (check->scalar_mix > 0)
        problem_mix_scalars(&task->problem, check->scalar_mix, &workload->layout);
    /* An input with a range has its data only where it is timed. */
    for (size_t i = 0; (task->aside || check->draw != DRAW_TIMED) && i < workload->layout.count;
         i++)
        if (workload->layout.operands[i].has_range)
            workload->layout.operands[i].data = (struct digest){0};
    return locate_modules(execution) &&
           (workload->standard != STANDARD_ON_DEVICE || execution->verdict->status != TRIAL_OK ||
            describe_reference(execution));
}

/* Raises the worker's memory limit to what this execution's buffers need. Further runs of the
 * reference also take a double for each output element. */
static void make_room(const struct execution *execution)
{
    const struct layout *layout = &execution->workload.layout;
    size_t layout_size = (size_t)layout_bytes(layout);
    size_t bytes = ARGUMENT_COPIES * layout_size + execution->invocation.work_bytes +
                   execution->invocation.packed_bytes;
    if (!execution->task->problem.op->check && layout_size <= FURTHER_RUN_BYTES) {
        bytes += FURTHER_RUN_COPIES * layout_size;
        for (size_t i = 0; i < layout->count; i++)
            bytes += layout->operands[i].role == ROLE_IN
                         ? 0
                         : layout->operands[i].count * sizeof(double);
    }
    size_t *room_bytes = &execution->runner->workspaces[execution->task->aside].room_bytes;
    *room_bytes = MAX(*room_bytes, bytes);
    limit_memory(execution->runner);
}

static bool set_work_bytes(struct execution *execution)
{
    const struct candidate *candidate = execution->candidate;
    const struct device *device = execution->runner->device;
    struct facts facts = device_facts(device, &execution->task->conditions);
    size_t *bytes = &execution->invocation.work_bytes;
    struct error why;
    if (!candidate_work_bytes(candidate, &execution->task->problem, &facts, bytes, &why) ||
        !candidate_packed_bytes(candidate, &execution->task->problem, &facts,
                                &execution->invocation.packed_bytes, &why))
        verdict_set(execution->verdict, TRIAL_LAUNCH_ERROR, "%s", why.message);
    else if ((double)*bytes > most_work_share * (double)device->memory_bytes)
        verdict_set(execution->verdict, TRIAL_LAUNCH_ERROR,
                    "work_bytes is %s, more than a quarter of the device's %s",
                    text_bytes((double)*bytes).text, text_bytes((double)device->memory_bytes).text);
    else if ((double)execution->invocation.packed_bytes >
             most_work_share * (double)device->memory_bytes)
        verdict_set(execution->verdict, TRIAL_LAUNCH_ERROR,
                    "its packing is more than a quarter of the device's %s",
                    text_bytes((double)device->memory_bytes).text);
    return execution->verdict->status == TRIAL_OK;
}

static bool check_launches(struct execution *execution)
{
    const struct device *device = execution->runner->device;
    struct error why;
    enum launch_check result = LAUNCH_OK;
    if (device->type->check_launches)
        result = device->type->check_launches(
            device, execution->candidate, &execution->task->problem, execution->invocation.module,
            &execution->invocation.launches, &execution->runner->readings, &why);
    if (result != LAUNCH_OK)
        verdict_set(execution->verdict,
                    result == LAUNCH_TOO_SLOW ? TRIAL_SKIPPED : TRIAL_LAUNCH_ERROR, "%s",
                    why.message);
    return result == LAUNCH_OK;
}

/* Ends a worker in which the kernel would get another library than its own: one of the same name
 * from another folder, or one that has since been replaced on the disk. */
static bool expect_libraries(struct device_runner *runner, const struct kernel *kernel,
                             struct error *error)
{
    struct dependencies dependencies;
    if (!kernel_library(kernel, 0))
        return true;
    if (!dependencies_find(&dependencies, runner->device, kernel->op, kernel, error))
        return false;
    if (!loaded_libraries_add(&runner->libraries, &dependencies.loaded)) {
        worker_stop(&runner->worker);
        runner->libraries = dependencies.loaded;
    }
    return true;
}

/* Notes that the candidate runs next, and says whether a failure could be left from another's run.
 * One that leaks passes every try in a fresh worker, and fails again later in the same one. */
static bool note_candidate(struct device_runner *runner, const struct candidate *candidate,
                           bool again)
{
    struct digest name = {0};
    digest_add(&name, candidate->kernel->name);
    digest_add(&name, config_label(&candidate->config).text);
    bool is_suspect = again || strcmp(runner->suspect.hex, name.hex) == 0;
    runner->suspect = is_suspect ? name : (struct digest){0};
    return runner->used && !is_suspect;
}

/* A stray write can outlive its trial. So a failure in a used worker is tried again in a fresh one
 * before the candidate is blamed, and no worker is kept after a failure. A time-out is not tried
 * again: that would cost as much again. Nor is a lost context, which names its culprit, nor a
 * timed call that left its work undone, which it may do only now and then. */
static bool execute(struct execution *execution)
{
    const struct candidate *candidate = execution->candidate;
    struct device_runner *runner = execution->runner;
    verdict_pass(execution->verdict);
    if (!describe(execution))
        return false;
    if (execution->verdict->status != TRIAL_OK || !set_work_bytes(execution) ||
        !check_launches(execution))
        return true;
    if (!expect_libraries(runner, candidate->kernel, execution->error))
        return false;
    for (bool again = false;; again = true) {
        if (!ensure_worker(runner, execution->deadline->cancel, execution->error)) {
            verdict_cut(execution->verdict, execution->deadline);
            return deadline_cancelled(execution->deadline);
        }
        make_room(execution);
        bool is_in_doubt = note_candidate(runner, candidate, again);
        execution->faulted = false;
        execution->answer = ANSWER_DONE;
        verdict_pass(execution->verdict);
        if (execution->batch)
            worker_calls_sample(execution);
        else if (again)
            worker_calls_check_under_load(execution);
        else
            worker_calls_check(execution);
        enum trial_status status = execution->verdict->status;
        if (!execution->faulted &&
            (status == TRIAL_OK || status == TRIAL_SKIPPED || execution->answer == ANSWER_REFUSED))
            return true;
        if (execution->answer == ANSWER_UNSUITED &&
            (!is_in_doubt || execution->task->check.is_final))
            return false;
        worker_stop(&runner->worker);
        bool is_final =
            execution->task->check.is_final || (execution->batch && status == TRIAL_WRONG);
        if (!is_in_doubt || is_final || status == TRIAL_TIMEOUT || execution->answer == ANSWER_LOST)
            return !execution->faulted;
    }
}

static bool can_run(void *self, const struct kernel *kernel, struct error *why)
{
    return device_can_run(((struct device_runner *)self)->device, kernel, why);
}

static bool is_built(void *self, const struct task *task, const struct candidate *candidate)
{
    const struct device *device = ((struct device_runner *)self)->device;
    struct unit unit;
    struct error ignored;
    bool built = device_unit(device, candidate, &task->problem, &unit, &ignored) &&
                 cache_is_whole(device->host->builder.cache, &unit.key);
    unit_free(&unit);
    return built;
}

static struct compilation *start_build(void *self, const struct task *task,
                                       const struct trial *trials, size_t count,
                                       struct error *error)
{
    const struct device *device = ((struct device_runner *)self)->device;
    return compilation_start(device, &task->problem, trials, count, error);
}

static bool build(void *self, const struct task *task, struct trial *trials, size_t count,
                  const struct deadline *deadline, struct error *error)
{
    const struct device *device = ((struct device_runner *)self)->device;
    return compilation_run(device, &task->problem, trials, count, deadline, error);
}

static bool check(void *self, const struct task *task, const struct candidate *candidate,
                  const struct deadline *deadline, struct sample *last_call,
                  struct verdict *verdict, struct error *error)
{
    struct execution execution = {self, task,      candidate, deadline,
                                  NULL, last_call, verdict,   .error = error};
    *last_call = (struct sample){0};
    execution.runner->readings = (struct readings){0};
    return execute(&execution);
}

static bool sample(void *self, const struct task *task, const struct candidate *candidate,
                   const struct batch *batch, const struct deadline *deadline,
                   struct sample *result, struct verdict *verdict, struct error *error)
{
    struct execution execution = {self,  task,   candidate, deadline,
                                  batch, result, verdict,   .error = error};
    return execute(&execution);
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
    enum confined_role role = device->type->is_host ? CONFINED_CPU_WORKER : CONFINED_GPU_WORKER;
    runner->worker.options =
        (struct process_options){.argv = device->worker_argv,
                                 .environment = device->worker_environment,
                                 .file_bytes = device->worker_file_bytes,
                                 .guard = confinement_guard(&device->host->confinement, role)};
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

static double stolen_s(void *self)
{
    (void)self;
    cpu_set_t ours;
    return sched_getaffinity(0, sizeof ours, &ours) == 0 ? steal_read_s("/proc/stat", &ours) : 0;
}

struct runner device_runner_interface(struct device_runner *runner)
{
    bool is_cpu = runner->device->type->is_host;
    return (struct runner){.self = runner,
                           .can_run = can_run,
                           .is_built = is_built,
                           .build = build,
                           .check = check,
                           .sample = sample,
                           .read = give_readings,
                           .stolen_s = is_cpu ? stolen_s : NULL,
                           .start_build = is_cpu ? NULL : start_build,
                           .finish_build = compilation_finish,
                           .drop_build = compilation_drop};
}

void device_runner_rest(struct device_runner *runner)
{
    struct error ignored; /* The next job tries again, and reports it. */
    struct worker_reply reply;
    if (worker_is_alive(&runner->worker))
        worker_exchange(&runner->worker, &(struct worker_request){.verb = VERB_TRIM},
                        trim_timeout_s, &(struct deadline){.at_s = INFINITY}, &reply);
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
