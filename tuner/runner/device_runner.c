#include "tuner/runner/device_runner.h"

#include <stdlib.h>

#include "tuner/device/steal.h"
#include "tuner/runner/compilation.h"
#include "tuner/runner/execution.h"

struct device_runner {
    struct worker_state worker_state;
};

static bool can_run(void *self, const struct kernel *kernel, struct error *why)
{
    return device_can_run(((struct worker_state *)self)->device, kernel, why);
}

static bool is_built(void *self, const struct task *task, const struct candidate *candidate)
{
    const struct device *device = ((struct worker_state *)self)->device;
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
    const struct device *device = ((struct worker_state *)self)->device;
    return compilation_start(device, &task->problem, trials, count, error);
}

static bool build(void *self, const struct task *task, struct trial *trials, size_t count,
                  const struct deadline *deadline, struct error *error)
{
    const struct device *device = ((struct worker_state *)self)->device;
    return compilation_run(device, &task->problem, trials, count, deadline, error);
}

static bool check(void *self, const struct task *task, const struct candidate *candidate,
                  const struct deadline *deadline, struct sample *last_call,
                  struct verdict *verdict, struct error *error)
{
    struct execution execution = {self, task, deadline, NULL, last_call, verdict, .error = error};
    *last_call = (struct sample){0};
    execution.worker_state->readings = (struct readings){0};
    return runner_execute(&execution, candidate);
}

static bool sample(void *self, const struct task *task, const struct candidate *candidate,
                   const struct batch *batch, const struct deadline *deadline,
                   struct sample *result, struct verdict *verdict, struct error *error)
{
    struct execution execution = {self, task, deadline, batch, result, verdict, .error = error};
    return runner_execute(&execution, candidate);
}

static void give_readings(void *self, struct readings *readings)
{
    *readings = ((struct worker_state *)self)->readings;
}

struct device_runner *device_runner_create(const struct device *device, struct error *error)
{
    struct device_runner *runner = allocated(calloc(1, sizeof *runner), error);
    if (!runner)
        return NULL;
    if (worker_state_open(&runner->worker_state, device, error))
        return runner;
    free(runner);
    return NULL;
}

void device_runner_free(struct device_runner *runner)
{
    if (runner)
        worker_stop(&runner->worker_state.worker);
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
    return (struct runner){.self = &runner->worker_state,
                           .can_run = can_run,
                           .is_built = is_built,
                           .build = build,
                           .check = check,
                           .sample = sample,
                           .read = give_readings,
                           .stolen_s = runner->worker_state.device->type->is_host ? stolen_s : NULL,
                           .start_build =
                               runner->worker_state.device->type->is_host ? NULL : start_build,
                           .finish_build = compilation_finish,
                           .drop_build = compilation_drop};
}

void device_runner_rest(struct device_runner *runner)
{
    worker_state_rest(&runner->worker_state);
}

void device_runner_release(struct device_runner *runner)
{
    worker_stop(&runner->worker_state.worker);
}

int device_runner_pid(const struct device_runner *runner)
{
    return atomic_load(&runner->worker_state.worker.pid);
}

int64_t device_runner_restarts(const struct device_runner *runner)
{
    return atomic_load(&runner->worker_state.starts) - 1;
}
