#include "tuner/cuda/stopwatch.h"

#include <sys/param.h>

/* A graph costs some microseconds a node to make, so a longer batch replays one several times. */
enum { MAX_LAP_CALLS = 512, MAX_WARM_UP_CALLS = 128 };

/* The work between two looks at the events. */
struct lap {
    struct call *call;
    const struct block *eviction; /* may be NULL */
    int64_t warm_up_calls, calls;
};

static bool enqueue_calls(struct call *call, int64_t count, struct error *error)
{
    for (int64_t i = 0; i < count; i++)
        if (!call_enqueue(call, error))
            return false;
    return true;
}

static bool enqueue_lap(const struct lap *lap, unsigned event_flags, struct error *error)
{
    static const char what[] = "cannot time it";
    const struct context *context = lap->call->context;
    const struct driver *driver = &context->driver;
    if (!enqueue_calls(lap->call, lap->warm_up_calls, error))
        return false;
    cuda_result result = mirror_restore(lap->call->mirror, context);
    if (!result && lap->eviction)
        result = driver->fill(lap->eviction->address, 1, lap->eviction->bytes, context->stream);
    if (!result)
        result = driver->event_record(context->start, context->stream, event_flags);
    return driver_ok(driver, result, what, error) && enqueue_calls(lap->call, lap->calls, error) &&
           driver_ok(driver, driver->event_record(context->stop, context->stream, event_flags),
                     what, error);
}

/* It waits first, as reading the events need not report a kernel's error. */
static bool add_elapsed(const struct context *context, double *total_us, struct error *error)
{
    float elapsed_ms = 0;
    if (!context_wait(context, error) ||
        !driver_ok(&context->driver,
                   context->driver.event_elapsed_ms(&elapsed_ms, context->start, context->stop),
                   "cannot read the events", error))
        return false;
    *total_us += 1e3 * elapsed_ms;
    return true;
}

/* NULL if it cannot be captured, as when a library waits for the stream. The relaxed mode lets a
 * library allocate, and an external event stays in the graph as a node that records the time. */
static cuda_runnable_graph capture(const struct lap *lap)
{
    const struct context *context = lap->call->context;
    const struct driver *driver = &context->driver;
    cuda_graph graph = NULL;
    cuda_runnable_graph runnable = NULL;
    struct error ignored; /* a fault that is not the capture's comes again without it */
    if (driver->capture_begin(context->stream, DRIVER_STREAM_CAPTURE_MODE_RELAXED) != 0)
        return NULL;
    bool whole = enqueue_lap(lap, DRIVER_EVENT_RECORD_EXTERNAL, &ignored);
    if (driver->capture_end(context->stream, &graph) != 0 || !graph)
        return NULL;
    if (!whole || driver->graph_instantiate(&runnable, graph, 0) != 0)
        runnable = NULL;
    driver->graph_destroy(graph);
    return runnable;
}

static bool run_laps(const struct lap *lap, int64_t count, double *total_us, struct error *error)
{
    static const char what[] = "cannot launch its graph";
    const struct context *context = lap->call->context;
    const struct driver *driver = &context->driver;
    cuda_runnable_graph graph = capture(lap);
    bool ok =
        !graph || driver_ok(driver, driver->graph_upload(graph, context->stream), what, error);
    for (int64_t i = 0; ok && i < count; i++)
        ok = (graph ? driver_ok(driver, driver->graph_launch(graph, context->stream), what, error)
                    : enqueue_lap(lap, 0, error)) &&
             add_elapsed(context, total_us, error);
    if (graph)
        driver->runnable_graph_destroy(graph);
    return ok;
}

bool stopwatch_once(struct call *call, double *time_us, struct error *error)
{
    *time_us = 0;
    return enqueue_lap(&(struct lap){.call = call, .calls = 1}, 0, error) &&
           add_elapsed(call->context, time_us, error);
}

bool stopwatch_batch(struct call *call, const struct batch *batch, const struct block *eviction,
                     double *time_us, struct error *error)
{
    /* A lap restores the buffers once, so with any to restore it has one call and no warm-up. */
    bool singly = batch->cold || workspace_works_in_place(call->mirror->workspace);
    int64_t laps = singly ? batch->calls : (batch->calls - 1) / MAX_LAP_CALLS + 1;
    struct lap lap = {.call = call,
                      .eviction = batch->cold ? eviction : NULL,
                      .warm_up_calls = singly ? 0 : MIN(batch->warm_up_calls, MAX_WARM_UP_CALLS),
                      .calls = (batch->calls - 1) / laps + 1};
    double total_us = 0;
    if (!run_laps(&lap, laps, &total_us, error))
        return false;
    *time_us = total_us / (double)(laps * lap.calls);
    return true;
}
