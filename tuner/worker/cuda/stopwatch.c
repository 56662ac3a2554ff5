#include "tuner/worker/cuda/stopwatch.h"

#include <math.h>
#include <sys/param.h>

#include "tuner/measure/statistics.h"

/* A graph costs some microseconds a node to make, so a longer batch replays one several times. */
enum { MAX_LAP_CALLS = 512, MAX_WARM_UP_CALLS = 128 };

/* A call that is timed on its own reads as a whole number of ticks. The mean of several laps does
 * not, so a sample takes as many as fill this time, within a limit. */
static const double single_laps_us = 500;
enum { MAX_SINGLE_LAPS = 16 };

enum { FLOOR_LAPS = 15, TICK_LAPS = 48, LONGEST_TICK_NS = 2048 };

struct lap {
    const struct support *support;
    struct call *call; /* NULL to time support_delay instead */
    int64_t delay_steps;
    int64_t warm_up_calls, calls;
    bool cold, checked;
};

static const char cannot_time[] = "cannot time it";

static bool enqueue_calls(const struct lap *lap, int64_t count, struct error *error)
{
    if (!lap->call)
        return count == 0 ||
               driver_ok(&lap->support->context->driver,
                         support_delay(lap->support, lap->delay_steps), cannot_time, error);
    for (int64_t i = 0; i < count; i++)
        if (!call_enqueue(lap->call, error))
            return false;
    return true;
}

static bool enqueue_lap(const struct lap *lap, unsigned event_flags, struct error *error)
{
    const struct context *context = lap->support->context;
    const struct driver *driver = &context->driver;
    if (!enqueue_calls(lap, lap->warm_up_calls, error))
        return false;
    cuda_result result = lap->call ? mirror_restore(lap->call->mirror, context, lap->checked) : 0;
    if (!result && lap->cold)
        result = support_evict(lap->support);
    if (!result)
        result = driver->event_record(context->start, context->stream, event_flags);
    return driver_ok(driver, result, cannot_time, error) && enqueue_calls(lap, lap->calls, error) &&
           driver_ok(driver, driver->event_record(context->stop, context->stream, event_flags),
                     cannot_time, error);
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

/* Returns a lap as a graph, or NULL if it cannot be captured, as when a library waits for the
 * stream. The relaxed mode lets a library allocate, and an external event stays in the graph as a
 * node that records the time. */
static cuda_runnable_graph capture(const struct lap *lap)
{
    const struct context *context = lap->support->context;
    const struct driver *driver = &context->driver;
    cuda_graph graph = NULL;
    cuda_runnable_graph runnable = NULL;
    struct error ignored; /* A failure that the capture did not cause will come again without it. */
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

static bool run_laps(const struct lap *lap, int64_t count, struct batch_time *time,
                     struct error *error)
{
    static const char what[] = "cannot launch its graph";
    const struct context *context = lap->support->context;
    const struct driver *driver = &context->driver;
    cuda_runnable_graph graph = capture(lap);
    double total_us = 0;
    bool ok =
        !graph || driver_ok(driver, driver->graph_upload(graph, context->stream), what, error);
    for (int64_t i = 0; ok && i < count; i++)
        ok = (graph ? driver_ok(driver, driver->graph_launch(graph, context->stream), what, error)
                    : enqueue_lap(lap, 0, error)) &&
             add_elapsed(context, &total_us, error);
    if (graph)
        driver->runnable_graph_destroy(graph);
    *time = (struct batch_time){total_us / (double)(count * lap->calls), lap->calls, graph != NULL};
    return ok;
}

/* Returns the longest step of which most readings are a multiple. On some cards a few fall between
 * the ticks, so it is not their greatest common divisor. */
static double find_tick_us(const double *readings_us, size_t count)
{
    for (long tick_ns = LONGEST_TICK_NS;; tick_ns--) {
        size_t multiples = 0;
        for (size_t i = 0; i < count; i++)
            multiples += lround(1e3 * readings_us[i]) % tick_ns == 0;
        if (3 * multiples >= 2 * count)
            return (double)tick_ns / 1e3;
    }
}

/* Each lap follows an eviction, so that the card is awake and the events are queued behind work. */
bool stopwatch_calibrate(const struct support *support, struct timer_limits *limits,
                         struct error *error)
{
    double readings_us[FLOOR_LAPS + TICK_LAPS];
    for (int64_t i = 0; i < FLOOR_LAPS + TICK_LAPS; i++) {
        struct lap lap = {support, .calls = 1, .cold = true,
                          .delay_steps = MAX(0, i + 1 - FLOOR_LAPS) * MAX_DELAY_STEPS / TICK_LAPS};
        struct batch_time time;
        if (!run_laps(&lap, 1, &time, error))
            return fail_at(error, "cannot measure the GPU's timer");
        readings_us[i] = time.call_us;
    }
    limits->floor_us = estimate_median(readings_us, FLOOR_LAPS).median;
    limits->tick_us = find_tick_us(readings_us + FLOOR_LAPS, TICK_LAPS);
    return true;
}

bool stopwatch_once(struct call *call, bool checked, double *time_us, struct error *error)
{
    struct lap lap = {call->mirror->support, call, .calls = 1, .checked = checked};
    *time_us = 0;
    return enqueue_lap(&lap, 0, error) && add_elapsed(call->context, time_us, error);
}

bool stopwatch_batch(struct call *call, const struct batch *batch, bool checked,
                     struct batch_time *time, struct error *error)
{
    struct lap lap = {call->mirror->support, call, .calls = 1, .cold = batch->cold,
                      .checked = checked};
    int64_t laps = batch->calls;
    /* A lap evicts and restores once, so if it must do either it has one call and no warm-up. */
    if (!batch->cold && !workspace_works_in_place(call->mirror->workspace)) {
        laps = (batch->calls - 1) / MAX_LAP_CALLS + 1;
        lap.calls = (batch->calls - 1) / laps + 1;
        lap.warm_up_calls = MIN(batch->warm_up_calls, MAX_WARM_UP_CALLS);
    } else if (!batch->exact_calls) {
        laps = MAX(laps, (int64_t)fmin(MAX_SINGLE_LAPS, ceil(single_laps_us / batch->expected_us)));
    }
    return run_laps(&lap, laps, time, error);
}
