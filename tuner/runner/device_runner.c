#include "tuner/runner/device_runner.h"

#include <math.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "tuner/device/steal.h"
#include "tuner/runner/compilation.h"
#include "tuner/runner/execution.h"

/* Freeing buffers is quick, so a worker that takes this long over it is replaced. */
static const double trim_timeout_s = 1;

void device_runner_limit_memory(struct device_runner *runner)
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
    device_runner_limit_memory(runner);
}

/* A confined worker cannot read a cache that was deleted and made anew after it started. And
 * it knows modules by their paths, so it would go on with one that has been replaced. */
bool device_runner_ensure_worker(struct device_runner *runner, const atomic_bool *cancel,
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
    return execution_run(&execution);
}

static bool sample(void *self, const struct task *task, const struct candidate *candidate,
                   const struct batch *batch, const struct deadline *deadline,
                   struct sample *result, struct verdict *verdict, struct error *error)
{
    struct execution execution = {self,  task,   candidate, deadline,
                                  batch, result, verdict,   .error = error};
    return execution_run(&execution);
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
    if (device_runner_ensure_worker(runner, NULL, error))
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
    device_runner_ensure_worker(runner, NULL, &ignored);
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
