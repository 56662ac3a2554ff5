#include "tuner/runner/compilation.h"

#include <math.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "tuner/toolchain/signature.h"

/* A wait for the compilers looks this often for a cancellation, which then seems immediate. */
enum { POLL_PERIOD_MS = 50 };

struct compilation {
    const struct host *host;
    const struct op *op;
    pthread_t thread;
    bool has_thread;
    int ended_fd; /* readable once the thread has done its work */
    atomic_bool stop;
    _Atomic double *last_read_s; /* The thread shows its progress as that of the one that waits. */

    /* These are the thread's, until it is joined. */
    double locked_at_s; /* when it got the CPU lock; INFINITY until then */
    bool ok;
    struct error error;
    double compiled_s;
    size_t count, trial_count;
    struct build builds[]; /* the op's check, the trials, then any support unit of the device's */
};

/* The deadline only decides whether it begins. Once begun, only cancelling stops it. */
static void compile(struct compilation *compilation, struct deadline deadline)
{
    double started_s = clock_monotonic_s();
    if (!deadline_passed(&deadline, started_s))
        deadline.at_s = INFINITY;
    compilation->ok = builder_run(&compilation->host->builder, compilation->builds,
                                  compilation->count, &deadline, &compilation->error);
    compilation->compiled_s = clock_monotonic_s() - started_s;
}

static void *compile_in_turn(void *context)
{
    struct compilation *compilation = context;
    struct cpu_lock *cpu_lock = compilation->host->cpu_lock;
    clock_note_readings(compilation->last_read_s);
    if (cpu_lock_enter(cpu_lock, &compilation->stop)) {
        compilation->locked_at_s = clock_monotonic_s();
        compile(compilation, (struct deadline){INFINITY, &compilation->stop});
        cpu_lock_leave(cpu_lock);
    }
    eventfd_write(compilation->ended_fd, 1);
    return NULL;
}

static bool start_thread(struct compilation *compilation, struct error *error)
{
    if ((compilation->ended_fd = eventfd(0, EFD_CLOEXEC)) < 0)
        return fail_errno(error, "cannot start a build");
    compilation->last_read_s = clock_noted_readings();
    compilation->has_thread =
        pthread_create(&compilation->thread, NULL, compile_in_turn, compilation) == 0;
    return compilation->has_thread || fail(error, ERROR_SYSTEM, NULL, "cannot start a thread");
}

static void stop_thread(struct compilation *compilation)
{
    atomic_store(&compilation->stop, true);
    if (compilation->has_thread)
        pthread_join(compilation->thread, NULL);
    compilation->has_thread = false;
}

struct compilation *compilation_start(const struct device *device, const struct problem *problem,
                                      const struct trial *trials, size_t count, struct error *error)
{
    struct compilation *compilation =
        allocated(calloc(1, sizeof *compilation + (count + 2) * sizeof(struct build)), error);
    if (!compilation)
        return NULL;
    compilation->host = device->host;
    compilation->op = problem->op;
    compilation->trial_count = count;
    compilation->count = count + (device->type->support_unit ? 2 : 1);
    compilation->builds[count + 1].status = device->type->support_unit ? BUILD_PENDING : BUILD_DONE;
    compilation->ok = true;
    compilation->locked_at_s = INFINITY;
    bool ok = true, has_work = false;
    for (size_t i = 0; ok && i < compilation->count; i++) {
        struct build *build = &compilation->builds[i];
        ok = i > count && device->type->support_unit
                 ? device->type->support_unit(device, &build->unit, error)
                 : device_unit(device, i ? &trials[i - 1].candidate : NULL, problem, &build->unit,
                               error);
        if (ok && cache_has(device->host->builder.cache, &build->unit.key)) {
            build->status = BUILD_DONE;
            device->host->builder.cache->hits += i > 0 && i <= count; /* of the trials only */
        }
        has_work |= build->status == BUILD_PENDING;
    }
    if (ok && (device->type->is_host || !has_work || start_thread(compilation, error)))
        return compilation;
    compilation_drop(compilation);
    return NULL;
}

bool compilation_finish(struct compilation *compilation, struct trial *trials,
                        const struct deadline *deadline, struct build_times *times,
                        struct error *error)
{
    *times = (struct build_times){0};
    if (compilation->has_thread) {
        struct pollfd ended = {.fd = compilation->ended_fd, .events = POLLIN};
        double started_s = clock_monotonic_s();
        while (!deadline_cancelled(deadline) && poll(&ended, 1, POLL_PERIOD_MS) <= 0)
            continue;
        stop_thread(compilation);
        times->queued_s = fmax(0, fmin(clock_monotonic_s(), compilation->locked_at_s) - started_s);
    } else {
        compile(compilation, *deadline);
    }
    times->compiled_s = compilation->compiled_s;
    for (size_t i = 0; i <= compilation->trial_count; i++)
        signature_explain(compilation->op, i ? trials[i - 1].candidate.kernel : NULL,
                          compilation->builds[i].message);
    const struct build *op = &compilation->builds[0];
    const struct build *support = &compilation->builds[compilation->trial_count + 1];
    bool ok = compilation->ok;
    if (!ok)
        *error = compilation->error;
    else if (op->status == BUILD_FAILED)
        ok = fail(error, ERROR_INVALID, "op", "the op %s is at fault: it does not compile: %s",
                  compilation->op->name, op->message);
    else if (support->status == BUILD_FAILED)
        ok = fail(error, ERROR_UNAVAILABLE, NULL,
                  "hone's own kernels for the device do not compile: %s", support->message);
    for (size_t i = 1; i <= compilation->trial_count; i++) {
        const struct build *build = &compilation->builds[i];
        struct verdict *verdict = &trials[i - 1].verdict;
        if (build->status == BUILD_FAILED)
            verdict_set(verdict, TRIAL_COMPILE_ERROR, "%s", build->message);
        else if (build->status == BUILD_DONE && op->status == BUILD_DONE &&
                 support->status == BUILD_DONE)
            verdict_pass(verdict);
        else
            verdict_cut(verdict, deadline);
    }
    compilation_drop(compilation);
    return ok;
}

void compilation_drop(struct compilation *compilation)
{
    stop_thread(compilation);
    if (compilation->ended_fd > 0)
        close(compilation->ended_fd);
    for (size_t i = 0; i < compilation->count; i++)
        unit_free(&compilation->builds[i].unit);
    free(compilation);
}

bool compilation_run(const struct device *device, const struct problem *problem,
                     struct trial *trials, size_t count, const struct deadline *deadline,
                     struct error *error)
{
    struct compilation *compilation = compilation_start(device, problem, trials, count, error);
    struct build_times times;
    return compilation && compilation_finish(compilation, trials, deadline, &times, error);
}
