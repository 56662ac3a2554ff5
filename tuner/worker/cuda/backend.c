/* The CUDA back end. Its first argument is the GPU's ordinal. A second, "unguarded", is for a run
 * under compute-sanitizer: see mirror.h. */
#include "tuner/worker/backend.h"

#include <stdlib.h>

#include "tuner/worker/cuda/stopwatch.h"

/* Calls this long keep the card busy enough to reach its power limit, which then takes about half a
 * second to find the clock that it will hold. */
static const double long_call_us = 100, power_limiter_s = 0.5;

struct cuda {
    struct context context;
    struct support support;
    struct timer_limits timer; /* measured before the first sample */
    struct mirror mirrors[WORKSPACE_COUNT];
    struct cubins cubins;
    struct modules modules;
};

static void *cuda_open(char *const *arguments, struct error *error)
{
    struct cuda *cuda = allocated(calloc(1, sizeof *cuda), error);
    int ordinal = arguments[0] ? (int)strtol(arguments[0], NULL, 10) : 0;
    if (!cuda || !context_open(&cuda->context, ordinal, error)) {
        free(cuda);
        return NULL;
    }
    for (size_t i = 0; i < WORKSPACE_COUNT; i++) {
        cuda->mirrors[i].support = &cuda->support;
        cuda->mirrors[i].unguarded = arguments[0] && arguments[1];
    }
    return cuda;
}

static struct mirror *mirror_of(struct cuda *cuda, const struct workspace *workspace)
{
    struct mirror *mirror = cuda->mirrors;
    while (mirror->workspace && mirror->workspace != workspace)
        mirror++;
    mirror->workspace = workspace;
    return mirror;
}

static bool take_sample(struct cuda *cuda, struct call *call, const struct batch *batch,
                        bool checked, struct worker_reply *reply, struct error *error)
{
    struct readings before = {0}, *readings = &reply->readings;
    struct batch_time time;
    monitor_read(&cuda->context.monitor, &before);
    if (!stopwatch_batch(call, batch, checked, &time, error))
        return false;
    monitor_read(&cuda->context.monitor, readings);
    readings_set(readings, READING_CAPTURED, time.captured);
    readings_set(readings, READING_TIMER_FLOOR_US, cuda->timer.floor_us);
    readings_set(readings, READING_TIMER_TICK_US, cuda->timer.tick_us);
    reply->time_us = time.call_us;
    reply->tick_us = cuda->timer.tick_us / (double)time.lap_calls;
    reply->settle_s = time.call_us >= long_call_us ? power_limiter_s : 0;
    reply->disturbed = monitor_saw_disturbance(&before, readings);
    return true;
}

/* Every sample follows one untimed call, which wakes the card. A library's check follows one too,
 * as its first call on a shape makes its handle and loads its kernels. */
static bool run_calls(struct cuda *cuda, struct call *call, const struct batch *batch, bool checked,
                      bool is_sample, struct worker_reply *reply, struct error *error)
{
    if ((is_sample || call->host) && !stopwatch_once(call, false, &reply->time_us, error))
        return false;
    if (checked && !mirror_reset_work(call->mirror, call->context, error))
        return false;
    bool ran = is_sample ? take_sample(cuda, call, batch, checked, reply, error)
                         : stopwatch_once(call, true, &reply->time_us, error);
    return ran && (!checked || mirror_download(call->mirror, call->context, error));
}

static enum worker_answer blame_candidate(const struct context *context)
{
    return context_is_lost(context) ? ANSWER_LOST : ANSWER_REFUSED;
}

static enum worker_answer cuda_run(void *state, const struct invocation *invocation,
                                   struct workspace *workspace, const struct batch *batch,
                                   bool checked, struct worker_reply *reply, struct error *error)
{
    struct cuda *cuda = state;
    const struct context *context = &cuda->context;
    struct mirror *mirror = mirror_of(cuda, workspace);
    bool is_sample = !checked || batch->expected_us > 0;
    struct call call;
    if (!call_bind(&call, context, mirror, invocation, &cuda->cubins, &cuda->modules, error))
        return blame_candidate(context);
    if (!support_bind(&cuda->support, context, &cuda->cubins, invocation->support_module, error) ||
        !mirror_update(mirror, context, invocation->transfers, error) ||
        (is_sample && cuda->timer.tick_us == 0 &&
         !stopwatch_calibrate(&cuda->support, &cuda->timer, error)))
        return ANSWER_FAULT;
    call_read_occupancy(&call, &reply->readings);
    if (!mirror_reserve_work(mirror, context, error) ||
        !run_calls(cuda, &call, batch, checked, is_sample, reply, error))
        return blame_candidate(context);
    return ANSWER_DONE;
}

static void cuda_trim(void *state)
{
    struct cuda *cuda = state;
    for (size_t i = 0; i < WORKSPACE_COUNT; i++)
        mirror_trim(&cuda->mirrors[i], &cuda->context);
}

const struct backend cuda_backend = {"cuda", cuda_open, cuda_run, cuda_trim};
