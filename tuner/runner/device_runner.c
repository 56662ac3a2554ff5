#include "tuner/runner/device_runner.h"

#include <stdlib.h>

#include "tuner/device/steal.h"
#include "tuner/runner/compilation.h"
#include "tuner/runner/execution.h"

struct device_runner {
    struct station station;
};

static bool can_run(void *self, const struct kernel *kernel, struct error *why)
{
    return device_can_run(((struct station *)self)->device, kernel, why);
}

static bool is_built(void *self, const struct task *task, const struct candidate *candidate)
{
    const struct device *device = ((struct station *)self)->device;
    struct unit unit;
    struct error ignored;
    bool built = device_unit(device, candidate, &task->problem, &unit, &ignored) &&
                 cache_is_whole(device->host->builder.cache, &unit.key);
    unit_free(&unit);
    return built;
}

static struct compilation *start_build(void *self, const struct task *task,
                                       const struct order *orders, size_t count,
                                       struct error *error)
{
    const struct device *device = ((struct station *)self)->device;
    return compilation_start(device, &task->problem, orders, count, error);
}

static bool build(void *self, const struct task *task, struct order *orders, size_t count,
                  const struct deadline *deadline, struct error *error)
{
    const struct device *device = ((struct station *)self)->device;
    return compilation_run(device, &task->problem, orders, count, deadline, error);
}

static bool check(void *self, const struct task *task, const struct candidate *candidate,
                  const struct deadline *deadline, struct sample *last_call,
                  struct verdict *verdict, struct error *error)
{
    struct visit visit = {self, task, deadline, NULL, last_call, verdict, .error = error};
    *last_call = (struct sample){0};
    visit.station->readings = (struct readings){0};
    return visit_pay(&visit, candidate);
}

static bool sample(void *self, const struct task *task, const struct candidate *candidate,
                   const struct batch *batch, const struct deadline *deadline,
                   struct sample *result, struct verdict *verdict, struct error *error)
{
    struct visit visit = {self, task, deadline, batch, result, verdict, .error = error};
    return visit_pay(&visit, candidate);
}

static void give_readings(void *self, struct readings *readings)
{
    *readings = ((struct station *)self)->readings;
}

struct device_runner *device_runner_create(const struct device *device, struct error *error)
{
    struct device_runner *runner = allocated(calloc(1, sizeof *runner), error);
    if (!runner)
        return NULL;
    if (station_open(&runner->station, device, error))
        return runner;
    free(runner);
    return NULL;
}

void device_runner_free(struct device_runner *runner)
{
    if (runner)
        worker_stop(&runner->station.worker);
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
    return (struct runner){.self = &runner->station,
                           .can_run = can_run,
                           .is_built = is_built,
                           .build = build,
                           .check = check,
                           .sample = sample,
                           .read = give_readings,
                           .stolen_s = runner->station.device->type->is_host ? stolen_s : NULL,
                           .start_build =
                               runner->station.device->type->is_host ? NULL : start_build,
                           .finish_build = compilation_finish,
                           .drop_build = compilation_drop};
}

void device_runner_rest(struct device_runner *runner)
{
    station_rest(&runner->station);
}

void device_runner_release(struct device_runner *runner)
{
    worker_stop(&runner->station.worker);
}

int device_runner_pid(const struct device_runner *runner)
{
    return atomic_load(&runner->station.worker.pid);
}

int64_t device_runner_restarts(const struct device_runner *runner)
{
    return atomic_load(&runner->station.starts) - 1;
}
