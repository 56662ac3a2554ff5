/* The CUDA back end. Its one argument is the GPU's ordinal. */
#include "tuner/worker/backend.h"

#include <stdlib.h>

#include "tuner/cuda/stopwatch.h"

/* A longer call is not worth making twice: waking the GPU is lost in it. */
static const double wakes_itself_us = 20000;

struct cuda {
    struct context context;
    struct mirror mirrors[WORKSPACE_COUNT];
    struct block eviction;
    struct cubins cubins;
    struct modules modules;
};

static void *cuda_open(char *const *arguments, struct error *error)
{
    struct cuda *cuda = allocated(calloc(1, sizeof *cuda), error);
    int ordinal = arguments[0] ? (int)strtol(arguments[0], NULL, 10) : 0;
    if (cuda && context_open(&cuda->context, ordinal, error))
        return cuda;
    free(cuda);
    return NULL;
}

static struct mirror *mirror_of(struct cuda *cuda, const struct workspace *workspace)
{
    struct mirror *mirror = cuda->mirrors;
    while (mirror->workspace && mirror->workspace != workspace)
        mirror++;
    mirror->workspace = workspace;
    return mirror;
}

/* A library's first call on a shape makes its handle and loads its kernels. That must be neither
 * timed nor captured. */
static bool run_checked(struct call *call, struct worker_reply *reply, struct error *error)
{
    bool rehearsed = call->host != NULL;
    return (!rehearsed || stopwatch_once(call, &reply->time_us, error)) &&
           mirror_reset(call->mirror, call->context, rehearsed, error) &&
           stopwatch_once(call, &reply->time_us, error) &&
           mirror_download(call->mirror, call->context, error);
}

static bool run_timed(struct cuda *cuda, struct call *call, const struct batch *batch,
                      struct worker_reply *reply, struct error *error)
{
    struct readings before = {0};
    if ((call->host || batch->expected_us < wakes_itself_us) &&
        !stopwatch_once(call, &reply->time_us, error))
        return false;
    monitor_read(&cuda->context.monitor, &before);
    if (!stopwatch_batch(call, batch, &cuda->eviction, &reply->time_us, error))
        return false;
    monitor_read(&cuda->context.monitor, &reply->readings);
    reply->disturbed = monitor_saw_disturbance(&before, &reply->readings);
    return true;
}

static enum answer cuda_run(void *state, const struct invocation *invocation,
                            struct workspace *workspace, const struct batch *batch, bool checked,
                            struct worker_reply *reply, struct error *error)
{
    struct cuda *cuda = state;
    const struct context *context = &cuda->context;
    struct mirror *mirror = mirror_of(cuda, workspace);
    /* Twice the cache, as it does not evict strictly by age. */
    if (!mirror_update(mirror, context, invocation->transfers, error) ||
        (batch->cold &&
         !block_reserve(&cuda->eviction, context, 2 * (size_t)context->l2_bytes, error)))
        return ANSWER_FAULT;
    struct call call;
    if (mirror_reserve_work(mirror, context, error) &&
        call_bind(&call, context, mirror, invocation, &cuda->cubins, &cuda->modules, error)) {
        call_read_occupancy(&call, &reply->readings);
        if (checked ? run_checked(&call, reply, error)
                    : run_timed(cuda, &call, batch, reply, error))
            return ANSWER_DONE;
    }
    mirror->generation = 0; /* some of its launches may have run */
    return context_is_lost(context) ? ANSWER_LOST : ANSWER_REFUSED;
}

static void cuda_rest(void *state)
{
    struct cuda *cuda = state;
    for (size_t i = 0; i < WORKSPACE_COUNT; i++)
        mirror_rest(&cuda->mirrors[i], &cuda->context);
}

const struct backend cuda_backend = {"cuda", cuda_open, cuda_run, cuda_rest};
