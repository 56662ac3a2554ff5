#include "clients/cli/device_checks.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <time.h>

#include "clients/cli/findings.h"
#include "clients/cli/follow.h"
#include "clients/cli/reply.h"
#include "tuner/base/json_read.h"
#include "tuner/base/json_write.h"
#include "tuner/base/text.h"

/* The values of the knob `fault` in the doctor's kernels. */
enum { RIGHT, WRONG, ILLEGAL_ADDRESS, READS_TOO_FAR };

/* No job may take longer than its budget, so that a broken device does not hold up the report. */
enum { BUDGET_S = 15, TIMEOUT_S = 2, SAMPLES = 20 };

/* A CPU's clock that takes longer to read is not the processor's own counter. */
static const double slowest_clock_us = 1;
/* Of a card's rated clock. The daemon calls a result noisy below the same share. */
static const double slow_clock_share = 0.75;

static const char report_bug[] = "report this as a bug, with the output of hone doctor --json";

/* The result and the trials of a finished job, for the function that turns them into findings. */
struct job_view {
    struct device_checks *checks;
    struct findings findings;
    const char *name;
    const cJSON *result, *trials;
};

static bool is_gpu(const cJSON *device)
{
    return json_member(device, "compute_capability") != NULL;
}

static const cJSON *trial_with(const struct job_view *view, int fault)
{
    const cJSON *trial = NULL;
    cJSON_ArrayForEach (trial, view->trials)
        if (reply_number(json_member(trial, "config"), "fault") == fault)
            return trial;
    return NULL;
}

static bool has_status(const cJSON *trial, const char *status)
{
    return strcmp(reply_text(trial, "status"), status) == 0;
}

static void add_unexpected(const struct job_view *view, const char *check, const char *what,
                           const cJSON *trial)
{
    const char *message = reply_text(trial, "message");
    const char *fix = has_status(trial, "compile_error")
                          ? "install what the compiler's message asks for"
                          : report_bug;
    findings_add(&view->findings, check, HEALTH_FAILED, fix, "%s: %s%s%.1200s", what,
                 trial ? reply_text(trial, "status") : "it was not tried", *message ? ": " : "",
                 message);
}

static void read_verdicts(const struct job_view *view)
{
    const cJSON *right = trial_with(view, RIGHT), *wrong = trial_with(view, WRONG);
    if (has_status(right, "ok"))
        findings_add(&view->findings, "right kernel", HEALTH_OK, NULL, "it was built, and passed");
    else
        add_unexpected(view, "right kernel", "it did not pass", right);
    if (has_status(wrong, "wrong"))
        findings_add(&view->findings, "wrong kernel", HEALTH_OK, NULL,
                     "its one wrong element was found");
    else
        add_unexpected(view, "wrong kernel", "it was not found wrong", wrong);
}

static void read_crash(const struct job_view *view)
{
    const cJSON *trial = trial_with(view, ILLEGAL_ADDRESS);
    if (has_status(trial, "crash"))
        findings_add(&view->findings, view->name, HEALTH_OK, NULL, "it is reported as a crash");
    else
        add_unexpected(view, view->name, "it was not reported as a crash", trial);
}

static void read_overrun(const struct job_view *view)
{
    const cJSON *trial = trial_with(view, READS_TOO_FAR);
    if (has_status(trial, "crash"))
        findings_add(&view->findings, view->name, HEALTH_OK, NULL,
                     "a read of one element too many was found");
    else if (has_status(trial, "ok") && is_gpu(view->checks->device))
        findings_add(&view->findings, view->name, HEALTH_WARNING,
                     "run your kernels under compute-sanitizer",
                     "a read of one element too many went unseen, as it does if the driver cannot "
                     "leave pages unmapped");
    else
        add_unexpected(view, view->name, "a read of one element too many was not found", trial);
}

/* Returns the job's best. If the right kernel has no time, this adds a finding and returns NULL. */
static const cJSON *best_of(const struct job_view *view)
{
    const cJSON *best = json_member(view->result, "best");
    if (!best)
        add_unexpected(view, view->name, "the right kernel was not timed", trial_with(view, RIGHT));
    return best;
}

static void read_recovery(const struct job_view *view)
{
    if (best_of(view))
        findings_add(&view->findings, view->name, HEALTH_OK, NULL,
                     "after the crash, a new worker ran the right kernel");
}

static void read_timing(const struct job_view *view)
{
    const cJSON *best = best_of(view);
    bool noisy = reply_is(view->result, "noisy");
    if (best)
        findings_add(&view->findings, view->name, noisy ? HEALTH_WARNING : HEALTH_OK,
                     "tune when nothing else runs here, or give hone cores or a card of its own",
                     "a test kernel takes %s (%s)%s%s",
                     label_time(reply_number(best, "time_us")).text, label_interval(best).text,
                     noisy ? ", but " : "", reply_text(view->result, "noisy_reason"));
}

static void add_timer(const struct job_view *view, enum health health, double floor_us,
                      double tick_us)
{
    findings_add(&view->findings, "timer", health,
                 "time hot, and see whether Linux's clocksource can be tsc",
                 "one call that does nothing reads %s, and the tick is %s",
                 label_time(floor_us).text, label_time(tick_us).text);
}

/* The worker reads the same clock as this process does. */
static void read_cpu_timer(const struct job_view *view)
{
    const cJSON *best = best_of(view);
    struct timespec tick = {0};
    clock_getres(CLOCK_MONOTONIC, &tick);
    double floor_us = reply_number(best, "time_us"), tick_us = (double)tick.tv_nsec / 1e3;
    if (best)
        add_timer(view, fmax(floor_us, tick_us) > slowest_clock_us ? HEALTH_WARNING : HEALTH_OK,
                  floor_us, tick_us);
}

static void read_nvml(const struct job_view *view, const cJSON *readings)
{
    const struct findings *findings = &view->findings;
    double clock_mhz = reply_number(readings, "clock_mhz");
    double rated_mhz = reply_number(readings, "rated_clock_mhz");
    if (reply_number(readings, "nvml") != 1)
        findings_add(
            findings, "NVML", HEALTH_WARNING,
            "install the driver's libnvidia-ml.so.1; in a container, add \"utility\" to "
            "NVIDIA_DRIVER_CAPABILITIES",
            "it is absent or does not know this card, so sharing and throttling go unseen");
    else if (isnan(clock_mhz))
        findings_add(findings, "NVML", HEALTH_WARNING, "tune on a whole card, if this is a slice",
                     "it gives no clock for this card, so throttling goes unseen");
    else
        findings_add(findings, "NVML",
                     clock_mhz < slow_clock_share * rated_mhz ? HEALTH_WARNING : HEALTH_OK,
                     "the clock is far below the card's own, so see nvidia-smi -q -d "
                     "CLOCK,PERFORMANCE",
                     "%.0f of %.0f MHz, %s W, throttle reasons %s, other processes %s", clock_mhz,
                     rated_mhz, label_value(json_member(readings, "power_w")).text,
                     label_value(json_member(readings, "throttle_reasons")).text,
                     label_value(json_member(readings, "other_processes")).text);
}

static void read_gpu_timing(const struct job_view *view)
{
    const cJSON *readings = json_member(trial_with(view, RIGHT), "readings");
    if (json_member(view->result, "best")) {
        bool captured = reply_number(readings, "captured") == 1;
        add_timer(view, HEALTH_OK, reply_number(readings, "timer_floor_us"),
                  reply_number(readings, "timer_tick_us"));
        findings_add(&view->findings, "graph capture", captured ? HEALTH_OK : HEALTH_WARNING,
                     "run outside any profiler or debugger, or update the driver",
                     captured ? "calls are timed as a graph"
                              : "it fails, so short calls are timed at the host's pace");
        read_nvml(view, readings);
    }
    read_timing(view);
}

static bool is_library_of(const cJSON *kernel, const cJSON *device)
{
    return reply_is(kernel, "library") &&
           strcmp(reply_text(kernel, "device"), is_gpu(device) ? "cuda" : "cpu") == 0;
}

/* Names the libraries that are installed in the request, and reports the others. */
static bool choose_libraries(const struct device_checks *checks, cJSON *request,
                             const struct findings *findings)
{
    struct reply reply;
    struct error ignored;
    api_call(checks->cli->api, &(struct call){.path = "/kernels?op=gemm"}, &reply, &ignored);
    const cJSON *kernels = json_member(reply.json, "kernels"), *kernel = NULL;
    cJSON *names = json_put_list(request, "kernels");
    cJSON_ArrayForEach (kernel, kernels) {
        const char *name = reply_text(kernel, "name"), *why = reply_text(kernel, "unavailable");
        if (is_library_of(kernel, checks->device) && !*why)
            json_put_string(names, NULL, name);
        else if (is_library_of(kernel, checks->device) && findings)
            findings_add(findings, name, HEALTH_ABSENT, "install it, for hone to race against it",
                         "%s", why);
    }
    reply_free(&reply);
    return json_count(names) > 0;
}

static void read_libraries(const struct job_view *view)
{
    const cJSON *trial = NULL;
    cJSON_ArrayForEach (trial, view->trials) {
        const char *name = reply_text(trial, "kernel");
        char path[256];
        struct reply best;
        struct error ignored;
        text_format(path, sizeof path, "/best?op=gemm&n=64&device=%s&kernel=%s",
                    view->findings.device, name);
        api_call(view->checks->cli->api, &(struct call){.path = path}, &best, &ignored);
        const char *files = reply_text(json_member(best.json, "measured_with"), "libraries");
        if (has_status(trial, "ok"))
            findings_add(&view->findings, name, HEALTH_OK, NULL, "it passed, with %s", files);
        else
            findings_add(&view->findings, name, HEALTH_WARNING,
                         "mend or remove this library, as hone cannot race against it",
                         "%s: %.1200s", reply_text(trial, "status"), reply_text(trial, "message"));
        reply_free(&best);
    }
}

/* The jobs run in this order. A request's op is "doctor" unless it names another. */
static const struct check_job {
    const char *name;
    enum { ON_CPU = 1, ON_GPU = 2, ON_BOTH = 3 } on;
    const char *request;
    void (*read)(const struct job_view *view);
} check_jobs[] = {
    {"kernels", ON_BOTH, "{\"n\": 1000, \"knobs\": {\"fault\": [0, 1]}}", read_verdicts},
    {"stray read", ON_BOTH, "{\"n\": 1000, \"knobs\": {\"fault\": 3}}", read_overrun},
    {"illegal address", ON_BOTH, "{\"n\": 1000, \"knobs\": {\"fault\": 2}}", read_crash},
    {"recovery", ON_BOTH, "{\"n\": 1000}", read_recovery},
    {"timer", ON_CPU, "{\"n\": 1, \"calls_per_sample\": 1}", read_cpu_timer},
    {"hot", ON_CPU, "{\"n\": 4096}", read_timing},
    {"hot", ON_GPU, "{\"n\": 4096, \"cache\": \"hot\"}", read_gpu_timing},
    {"cold", ON_GPU, "{\"n\": 4096, \"cache\": \"cold\"}", read_timing},
    {"transfers", ON_GPU, "{\"n\": 4096, \"transfers\": true}", read_timing},
    {"libraries", ON_BOTH, "{\"op\": \"gemm\", \"n\": 64, \"strategy\": \"default\"}",
     read_libraries},
};

_Static_assert(LENGTH(check_jobs) <= MAX_CHECK_JOBS, "each job needs a place");

static bool is_for(const struct check_job *job, const cJSON *device)
{
    return job->on & (is_gpu(device) ? ON_GPU : ON_CPU);
}

void device_checks_submit(struct device_checks *checks)
{
    for (size_t i = 0; i < LENGTH(check_jobs); i++) {
        if (!is_for(&check_jobs[i], checks->device))
            continue;
        cJSON *request = cJSON_Parse(check_jobs[i].request);
        bool is_own_op = !json_member(request, "op");
        if (is_own_op) {
            json_put_string(request, "op", "doctor");
            json_put_string(request, "strategy", "exhaustive");
        }
        json_put_string(request, "device", reply_text(checks->device, "name"));
        json_put_integer(request, "budget_s", BUDGET_S);
        json_put_integer(request, "timeout_s", TIMEOUT_S);
        json_put_integer(request, "samples", SAMPLES);
        if (is_own_op || choose_libraries(checks, request, NULL))
            job_submit(checks->cli, "/bench", request, &checks->jobs[i].job,
                       &checks->jobs[i].refusal);
        cJSON_Delete(request);
    }
}

static bool fetch_outcome(struct cli *cli, struct reply *job, struct reply *trials,
                          struct error *error)
{
    char path[64];
    text_format(path, sizeof path, "/jobs/%" PRId64 "/trials", reply_id(job->json));
    return job_follow(cli, job, true, error) &&
           api_call(cli->api, &(struct call){.path = path}, trials, error) &&
           (strcmp(reply_text(job->json, "state"), "done") == 0 ||
            fail(error, ERROR_SYSTEM, NULL, "%s", reply_text(job->json, "message")));
}

static void collect_job(struct device_checks *checks, size_t index, const struct findings *findings)
{
    struct reply *job = &checks->jobs[index].job, trials = {0};
    struct error *error = &checks->jobs[index].refusal;
    const char *name = check_jobs[index].name;
    if (job->json && fetch_outcome(checks->cli, job, &trials, error))
        check_jobs[index].read(&(struct job_view){checks, *findings, name,
                                                  json_first(json_member(job->json, "results")),
                                                  json_member(trials.json, "trials")});
    else if (*error->message)
        findings_add(findings, name, HEALTH_FAILED, "mend what this message names", "%s",
                     error->message);
    if (job->json && trials.json)
        json_put(json_put(checks->evidence, NULL, cJSON_Duplicate(job->json, true)), "trials",
                 cJSON_Duplicate(json_member(trials.json, "trials"), true));
    reply_free(&trials);
    reply_free(job);
}

void device_checks_collect(struct device_checks *checks)
{
    const cJSON *device = checks->device, *tools = json_member(device, "tools"), *tool = NULL;
    struct findings findings = {checks->findings, reply_text(device, "name")};
    findings_add(&findings, "model", HEALTH_OK, NULL, "%s, with %s and %s",
                 reply_text(device, "model"),
                 label_count(reply_number(device, "cores"), is_gpu(device) ? "SM" : "core").text,
                 text_bytes(reply_number(device, "memory_bytes")).text);
    cJSON_ArrayForEach (tool, tools) {
        const char *version = reply_text(tool, "version"), *path = reply_text(tool, "path");
        findings_add(&findings, reply_text(tool, "name"), *path ? HEALTH_OK : HEALTH_WARNING,
                     "f16, bf16 and cuBLAS need them, so set CUDA_HOME, or pip install NVIDIA's "
                     "CUDA runtime and cuBLAS",
                     "%s%s%s", version, *version ? ", at " : "", *path ? path : "none were found");
    }
    for (size_t i = 0; i < LENGTH(check_jobs); i++)
        collect_job(checks, i, &findings);
    cJSON *unused = cJSON_CreateObject();
    choose_libraries(checks, unused, &findings);
    cJSON_Delete(unused);
}
