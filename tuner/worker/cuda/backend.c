/* The CUDA back end, which times calls by the GPU's own clock. Its first argument is the GPU's
 * ordinal. A second, "unguarded", is for a run under compute-sanitizer: see mirror.h. */
#include "tuner/worker/backend.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "tuner/measure/statistics.h"
#include "tuner/worker/cuda/call.h"

/* A graph costs some microseconds a node to make, so a longer batch replays one several times. */
enum { MAX_LAP_CALLS = 512, MAX_WARM_UP_CALLS = 128 };

/* A call that is timed on its own reads as a whole number of ticks. The mean of several laps does
 * not, so a sample takes as many as fill this time, within a limit. */
static const double single_laps_us = 500;
enum { MAX_SINGLE_LAPS = 16 };

enum { FLOOR_LAPS = 15, TICK_LAPS = 48, LONGEST_TICK_NS = 2048 };

/* Calls this long keep the card busy enough to reach its power limit, which then takes about half a
 * second to find the clock that it will hold. */
static const double long_call_us = 100, power_limiter_s = 0.5;

struct cuda {
    struct context context;
    struct mirror mirrors[WORKSPACE_COUNT];
    /* These are measured before the first sample. */
    double floor_us; /* what the events read around a kernel that does nothing */
    double tick_us;  /* the step in which their readings move */
};

/* A lap is the work between two events. Before it, inout buffers get their starting values again.
 * If its calls are `checked`, so do the other outputs, which then hold only what it wrote. */
struct lap {
    const struct context *context;
    struct call *call; /* NULL to time support_delay instead */
    int64_t delay_steps;
    int64_t warm_up_calls, calls;
    bool cold, checked;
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
        cuda->mirrors[i].context = &cuda->context;
        cuda->mirrors[i].unguarded = arguments[0] && arguments[1];
    }
    return cuda;
}

static const char cannot_time[] = "cannot time it";

static bool enqueue_calls(const struct lap *lap, int64_t count, struct error *error)
{
    if (!lap->call)
        return count == 0 ||
               driver_ok(&lap->context->driver, support_delay(lap->context, lap->delay_steps),
                         cannot_time, error);
    for (int64_t i = 0; i < count; i++)
        if (!call_enqueue(lap->call, error))
            return false;
    return true;
}

/* Outside a graph, host code may use streams of its own, which the events would not wait for. So
 * the whole GPU is then waited for before each event. */
static cuda_result record(const struct lap *lap, cuda_event event, unsigned flags)
{
    const struct driver *driver = &lap->context->driver;
    bool is_captured = flags == DRIVER_EVENT_RECORD_EXTERNAL;
    cuda_result result = !is_captured && lap->call && lap->call->host ? driver->context_wait() : 0;
    return result ? result : driver->event_record(event, lap->context->stream, flags);
}

static bool enqueue_lap(const struct lap *lap, unsigned event_flags, struct error *error)
{
    const struct context *context = lap->context;
    const struct driver *driver = &context->driver;
    if (!enqueue_calls(lap, lap->warm_up_calls, error))
        return false;
    cuda_result result =
        lap->call ? mirror_copy(lap->call->mirror, lap->checked ? RESTORE_OUTPUTS : RESTORE_INOUTS)
                  : 0;
    if (!result && lap->cold)
        result = support_evict(lap->context);
    if (!result)
        result = record(lap, context->start, event_flags);
    return driver_ok(driver, result, cannot_time, error) && enqueue_calls(lap, lap->calls, error) &&
           driver_ok(driver, record(lap, context->stop, event_flags), cannot_time, error);
}

/* It first waits for all work, also that which a library put on a stream of its own, as reading the
 * events need not report a kernel's error. */
static bool add_elapsed(const struct context *context, double *total_us, struct error *error)
{
    const struct driver *driver = &context->driver;
    float elapsed_ms = 0;
    if (!driver_ok(driver, driver->context_wait(), "it failed on the GPU", error) ||
        !driver_ok(driver, driver->event_elapsed_ms(&elapsed_ms, context->start, context->stop),
                   "cannot read the events", error))
        return false;
    *total_us += 1e3 * elapsed_ms;
    return true;
}

/* Returns a lap as a graph, or NULL if it cannot be captured, as when a library waits for the
 * stream. The relaxed mode lets a library allocate. Other host code is captured in the strict mode,
 * which fails if it allocates or waits, as a graph would leave that out. An external event stays in
 * the graph as a node that records the time. */
static cuda_runnable_graph capture(const struct lap *lap)
{
    const struct context *context = lap->context;
    const struct driver *driver = &context->driver;
    cuda_graph graph = NULL;
    cuda_runnable_graph runnable = NULL;
    struct error ignored; /* A failure that the capture did not cause will come again without it. */
    bool is_strict = lap->call && lap->call->host && !lap->call->invocation->library;
    if (driver->capture_begin(context->stream, is_strict ? DRIVER_STREAM_CAPTURE_MODE_THREAD_LOCAL
                                                         : DRIVER_STREAM_CAPTURE_MODE_RELAXED) != 0)
        return NULL;
    bool whole = enqueue_lap(lap, DRIVER_EVENT_RECORD_EXTERNAL, &ignored);
    if (driver->capture_end(context->stream, &graph) != 0 || !graph)
        return NULL;
    if (!whole || driver->graph_instantiate(&runnable, graph, 0) != 0)
        runnable = NULL;
    driver->graph_destroy(graph);
    return runnable;
}

/* The calls and their events are replayed as a graph, so the time does not depend on how fast the
 * host launches, even while compilers have all its cores. What cannot be captured is launched in
 * the plain way. */
static bool run_laps(const struct lap *lap, int64_t count, struct worker_reply *reply,
                     struct error *error)
{
    static const char what[] = "cannot launch its graph";
    const struct context *context = lap->context;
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
    reply->time_us = total_us / (double)(count * lap->calls);
    if (ok)
        readings_set(&reply->readings, READING_CAPTURED, graph != NULL);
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
static bool calibrate(struct cuda *cuda, struct error *error)
{
    double readings_us[FLOOR_LAPS + TICK_LAPS];
    for (int64_t i = 0; i < FLOOR_LAPS + TICK_LAPS; i++) {
        struct lap lap = {&cuda->context, .calls = 1, .cold = true,
                          .delay_steps = MAX(0, i + 1 - FLOOR_LAPS) * MAX_DELAY_STEPS / TICK_LAPS};
        struct worker_reply timed = {0};
        if (!run_laps(&lap, 1, &timed, error))
            return fail_at(error, "cannot measure the GPU's timer");
        readings_us[i] = timed.time_us;
    }
    cuda->floor_us = estimate_median(readings_us, FLOOR_LAPS).median;
    cuda->tick_us = find_tick_us(readings_us + FLOOR_LAPS, TICK_LAPS);
    return true;
}

/* Times one call without a graph. The time includes the gap before its launch, some 5 us. */
static bool time_once(struct call *call, bool checked, double *time_us, struct error *error)
{
    struct lap lap = {call->context, call, .calls = 1, .checked = checked};
    *time_us = 0;
    return enqueue_lap(&lap, 0, error) && add_elapsed(call->context, time_us, error);
}

static bool take_sample(struct cuda *cuda, struct call *call, const struct batch *batch,
                        bool checked, struct worker_reply *reply, struct error *error)
{
    struct lap lap = {call->context, call, .calls = 1, .cold = batch->cold, .checked = checked};
    int64_t laps = batch->calls;
    /* A lap evicts and restores once, so if it must do either it has one call and no warm-up. */
    if (!batch->cold && !workspace_works_in_place(call->mirror->workspace)) {
        laps = (batch->calls - 1) / MAX_LAP_CALLS + 1;
        lap.calls = (batch->calls - 1) / laps + 1;
        lap.warm_up_calls = MIN(batch->warm_up_calls, MAX_WARM_UP_CALLS);
    } else if (!batch->exact_calls) {
        laps = MAX(laps, (int64_t)fmin(MAX_SINGLE_LAPS, ceil(single_laps_us / batch->expected_us)));
    }
    struct readings before = {0}, *readings = &reply->readings;
    monitor_read(&cuda->context.monitor, &before);
    if (!run_laps(&lap, laps, reply, error))
        return false;
    monitor_read(&cuda->context.monitor, readings);
    readings_set(readings, READING_TIMER_FLOOR_US, cuda->floor_us);
    readings_set(readings, READING_TIMER_TICK_US, cuda->tick_us);
    reply->tick_us = cuda->tick_us / (double)lap.calls;
    reply->settle_s = reply->time_us >= long_call_us ? power_limiter_s : 0;
    reply->disturbed = monitor_saw_disturbance(&before, readings);
    return true;
}

/* Every sample follows one untimed call, which wakes the card. A library's check follows one too,
 * as its first call on a shape makes its handle and loads its kernels. */
static bool run_calls(struct cuda *cuda, struct call *call, const struct batch *batch, bool checked,
                      bool is_sample, struct worker_reply *reply, struct error *error)
{
    if ((is_sample || call->host) && !time_once(call, false, &reply->time_us, error))
        return false;
    if (checked && !mirror_reset_work(call->mirror, error))
        return false;
    bool ran = is_sample ? take_sample(cuda, call, batch, checked, reply, error)
                         : time_once(call, true, &reply->time_us, error);
    return ran && (!checked || mirror_download(call->mirror, error));
}

/* A call that is captured does nothing until its graph is launched. So if its outputs or its
 * scratch memory change meanwhile, it has put work on another stream, which no sample would time.
 */
static bool find_stray_work(struct call *call, bool *is_found, struct error *error)
{
    const struct driver *driver = &call->context->driver;
    uint64_t before = 0, after = 0;
    if (!driver_ok(driver, mirror_copy(call->mirror, RESTORE_OUTPUTS), cannot_time, error) ||
        !mirror_reset_work(call->mirror, error) ||
        !mirror_checksum_written(call->mirror, &before, error))
        return false;
    cuda_runnable_graph graph = capture(&(struct lap){call->context, call, .calls = 1});
    if (graph)
        driver->runnable_graph_destroy(graph);
    bool ok = driver_ok(driver, driver->context_wait(), "it failed on the GPU", error) &&
              mirror_checksum_written(call->mirror, &after, error);
    *is_found = ok && graph && after != before;
    return ok;
}

/* After some failures, such as an illegal address, every later call would fail too. */
static enum worker_answer blame_candidate(const struct context *context)
{
    return context->driver.context_wait() != 0 ? ANSWER_LOST : ANSWER_REFUSED;
}

static enum worker_answer cuda_run(void *state, const struct worker_request *request,
                                   struct workspace *workspace, struct worker_reply *reply,
                                   struct error *error)
{
    struct cuda *cuda = state;
    struct mirror *mirror = &cuda->mirrors[request->workspace];
    struct call call = {&cuda->context, mirror, .invocation = &request->run.invocation};
    bool checked = request->verb == VERB_CALL;
    bool is_sample = !checked || request->run.batch.expected_us > 0;
    mirror->workspace = workspace;
    if (!call_bind(&call, error))
        return blame_candidate(call.context);
    if (!support_bind(call.context, call.invocation->support_module, error) ||
        !mirror_update(mirror, call.invocation->transfers, error) ||
        (is_sample && cuda->tick_us == 0 && !calibrate(cuda, error)))
        return ANSWER_FAULT;
    call_read_occupancy(&call, &reply->readings);
    if (!mirror_reserve_work(mirror, error) || !call_map_tensors(&call, error) ||
        !run_calls(cuda, &call, &request->run.batch, checked, is_sample, reply, error))
        return blame_candidate(call.context);
    bool has_stray_work = false;
    if (checked && call.host && !call.invocation->library &&
        !find_stray_work(&call, &has_stray_work, error))
        return blame_candidate(call.context);
    if (!has_stray_work)
        return ANSWER_DONE;
    error_set(error, ERROR_INVALID, NULL,
              "it leaves work on another stream, where it would not be timed: put it on the stream "
              "that is given, or fork from that one and join it again with events");
    return ANSWER_WRONG;
}

static void cuda_trim(void *state)
{
    struct cuda *cuda = state;
    for (size_t i = 0; i < WORKSPACE_COUNT; i++)
        mirror_trim(&cuda->mirrors[i]);
}

const struct backend cuda_backend = {"cuda", cuda_open, cuda_run, cuda_trim};
