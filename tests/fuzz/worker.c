/* A whole tuning, whose worker replies as the input says. Each line is
 *     TIMES ANSWER ROUND TIME_US DISTURBED KNOWN READING MISSING_BYTES MESSAGE
 * and after the last the replies are honest. The linker puts the functions named __wrap_ between
 * the device's runner and the daemon's end of the socket, which both run as they are. */
#include <math.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <unistd.h>

#include "daemon/core/json_forms.h"
#include "daemon/request/bench_request.h"
#include "tests/fuzz/fuzz.h"
#include "tuner/playoff/playoff.h"
#include "tuner/runner/device_runner.h"
#include "tuner/runner/worker_process.h"

__typeof__(worker_start) __wrap_worker_start;
__typeof__(worker_is_alive) __wrap_worker_is_alive;
__typeof__(worker_exchange) __wrap_worker_exchange, __real_worker_exchange;

static const char body[] = "{\"op\": \"twice\", \"n\": 100000, \"device\": \"cpu\","
                           "\"kernels\": \"cheap\", \"knobs\": {\"run\": [1, 2, 3]},"
                           "\"budget_s\": 10000}";

/* The linker's wrappers take no context. */
static struct script {
    char *lines;
    int socket_fd;
    struct worker_reply reply;
    unsigned char times, missing_bytes;
    double now_s;
} script;

static void read_line(void)
{
    const char *line = strsep(&script.lines, "\n");
    struct worker_reply *reply = &script.reply;
    *reply = (struct worker_reply){.time_us = 100};
    script.times = script.missing_bytes = 0;
    if (!line)
        return;
    char *at = NULL;
    script.times = (unsigned char)strtol(line, &at, 10);
    reply->answer = (unsigned)strtol(at, &at, 10);
    reply->round = (int)strtol(at, &at, 10);
    reply->time_us = strtod(at, &at);
    reply->disturbed = (int)strtol(at, &at, 10);
    reply->readings.known = (uint32_t)strtol(at, &at, 10);
    double reading = strtod(at, &at);
    for (size_t i = 0; i < READING_COUNT; i++)
        reply->readings.of[i] = reading;
    script.missing_bytes = (unsigned char)strtol(at, &at, 10);
    for (size_t i = 0, length = strlen(at); length > 0 && i < sizeof reply->message; i++)
        reply->message[i] = at[i % length];
}

bool __wrap_worker_start(struct worker *worker, const atomic_bool *cancel, struct error *error)
{
    (void)cancel, (void)error;
    int sockets[2];
    require(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, sockets) == 0);
    if (script.socket_fd)
        close(script.socket_fd);
    script.socket_fd = sockets[1];
    worker->socket_fd = sockets[0];
    /* With a process that seems to have exited, nothing waits for it. */
    worker->process = (struct process){.output_fd = -1, .exit_fd = eventfd(1, 0)};
    return true;
}

bool __wrap_worker_is_alive(const struct worker *worker)
{
    return worker->socket_fd > 0;
}

enum exchange_result __wrap_worker_exchange(struct worker *worker,
                                            const struct worker_request *request, double timeout_s,
                                            const struct deadline *deadline,
                                            struct worker_reply *reply)
{
    if (script.times <= 1)
        read_line();
    else
        script.times--;
    require(timeout_s > 0);
    require(request->verb != VERB_SAMPLE ||
            (request->run.batch.calls > 0 && request->run.batch.warm_up_calls >= 0));
    require(send(script.socket_fd, &script.reply, sizeof script.reply - script.missing_bytes, 0) >
            0);
    enum exchange_result exchange =
        __real_worker_exchange(worker, request, timeout_s, deadline, reply);
    recv(script.socket_fd, NULL, 0, MSG_DONTWAIT);
    script.now_s += 0.02;
    return exchange;
}

/* The runner holds deadlines against the real clock, so this one stays ahead of it. */
static double script_now_s(void *context)
{
    (void)context;
    return script.now_s;
}

static bool record(void *context, const struct trial *trial, struct error *error)
{
    (void)context, (void)error;
    require(trial->verdict.status == TRIAL_OK
                ? isfinite(trial->time_us.median) && trial->time_us.median > 0
                : trial->verdict.status < TRIAL_STATUS_COUNT);
    return true;
}

static void tune(const struct tuning_plan *plan, const struct device *device)
{
    struct error error;
    struct outcome outcome;
    struct tuning *tuning = tuning_create(plan, &error);
    require_success(tuning, &error);
    enum tuning_step step = TUNING_GOES_ON;
    while (step == TUNING_GOES_ON)
        step = tuning_step(tuning, &error);
    if (step == TUNING_SEARCHED && playoff_run(tuning, NULL, 0, &outcome, &error)) {
        const struct estimate *time_us = outcome.best ? &outcome.best->time_us : NULL;
        require(!time_us || (0 < time_us->low && time_us->low <= time_us->median &&
                             time_us->median <= time_us->high && isfinite(time_us->high)));
        struct subject subject = {plan->context.task.problem, device,
                                  plan->context.task.conditions};
        char *text = json_print(wire_result(&subject, &outcome, plan->by, NAN), &error);
        require(text);
        require_json(text);
        free(text);
    } else { /* the two faults that a worker can cause */
        require_success(strstr(error.message, "cannot prepare") ||
                            strstr(error.message, "the op twice is at fault"),
                        &error);
    }
    tuning_free(tuning);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct bench_request request;
    struct error error;
    require_success(
        bench_request_read(&request, fuzz_node(), fuzz_catalog(), body, strlen(body), 1, &error),
        &error);
    char *text = fuzz_text(data, size);
    script = (struct script){text, script.socket_fd, .now_s = floor(clock_monotonic_s()) + 1000};
    const struct device *device = request.assignments[0].device;
    struct device_runner *runner = device_runner_create(device, &error);
    require_success(runner, &error);
    struct tuning_plan plan = request.assignments[0].plan;
    plan.context.runner = device_runner_interface(runner);
    plan.context.clock = &(struct clock){script_now_s, NULL};
    plan.record = record;
    tune(&plan, device);
    device_runner_free(runner);
    bench_request_free(&request);
    free(text);
    return 0;
}
