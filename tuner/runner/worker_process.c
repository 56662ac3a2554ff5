#include "tuner/runner/worker_process.h"

#include <errno.h>
#include <math.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    OUTPUT_BYTES = 1 << 20, /* A kernel that prints in a loop must not fill the disk. */
    TAIL_BYTES = 600,       /* A message quotes the last few lines that the worker printed. */
    EXIT_WAIT_MS = 200,     /* A process closes its socket just before it can be waited for. */
};

/* A GPU's driver may take tens of seconds to start. */
static const double start_timeout_s = 60;
/* A reply is awaited this long after the deadline, as starting a new worker would cost as much. */
static const double grace_s = 0.2;
/* How often to look for a cancellation. Each look takes a core from the kernel for a moment. */
static const double poll_period_s = 0.2;

static void append_output(const char *output, struct worker_reply *reply)
{
    if (*output)
        text_append(reply->message, sizeof reply->message, ", after printing: %s", output);
}

static enum exchange_result report_death(struct worker *worker, struct worker_reply *reply)
{
    poll(&(struct pollfd){.fd = worker->process.exit_fd, .events = POLLIN}, 1, EXIT_WAIT_MS);
    bool exited = process_has_exited(&worker->process);
    char output[TAIL_BYTES];
    process_output_tail(&worker->process, output, sizeof output);
    process_describe_end(process_end(&worker->process), reply->message, sizeof reply->message);
    if (!exited)
        text_copy(reply->message, sizeof reply->message, "lost its connection to the daemon");
    append_output(text_trim(output), reply);
    worker_stop(worker);
    return EXCHANGE_DIED;
}

/* Ends a worker that has too much memory in use. A limit on the address space cannot do this:
 * drivers and BLAS reserve far more than they use. */
static bool is_ended_for_its_size(struct worker *worker, struct worker_reply *reply)
{
    size_t bytes = worker->memory_bytes ? process_resident_bytes(&worker->process) : 0;
    if (bytes <= worker->memory_bytes)
        return false;
    text_format(reply->message, sizeof reply->message,
                "ran out of memory: it had taken %s, and the limit is %s (kernel-memory-bytes, and "
                "room for the arguments)",
                text_bytes((double)bytes).text, text_bytes((double)worker->memory_bytes).text);
    worker_stop(worker);
    return true;
}

/* The worker runs users' code, so its reply is not trusted to make sense. */
static enum exchange_result receive(struct worker *worker, struct worker_reply *reply)
{
    ssize_t length = recv(worker->socket_fd, reply, sizeof *reply, MSG_DONTWAIT | MSG_TRUNC);
    if (length != sizeof *reply || reply->answer >= ANSWER_COUNT || reply->round < 0 ||
        !isfinite(reply->time_us + reply->tick_us + reply->settle_s) || reply->time_us < 0)
        return report_death(worker, reply);
    reply->message[sizeof reply->message - 1] = '\0';
    if (reply->answer == ANSWER_LOST) { /* A GPU names a failed assert only in print. */
        char output[TAIL_BYTES];
        process_output_tail(&worker->process, output, sizeof output);
        append_output(text_trim(output), reply);
    }
    return EXCHANGE_REPLIED;
}

static enum exchange_result await(struct worker *worker, double timeout_s,
                                  const struct deadline *deadline, struct worker_reply *reply)
{
    struct pollfd events[] = {{.fd = worker->socket_fd, .events = POLLIN},
                              {.fd = worker->process.exit_fd, .events = POLLIN}};
    double now_s = clock_monotonic_s();
    double timeout_at_s = now_s + timeout_s, cut_at_s = fmax(deadline->at_s, now_s) + grace_s;
    while (now_s < timeout_at_s && now_s < cut_at_s) {
        double wait_s = fmin(poll_period_s, fmin(timeout_at_s, cut_at_s) - now_s);
        bool has_news = poll(events, LENGTH(events), (int)ceil(wait_s * 1e3)) > 0;
        if (is_ended_for_its_size(worker, reply))
            return EXCHANGE_DIED;
        if (has_news)
            return receive(worker, reply);
        now_s = clock_monotonic_s();
        if (deadline_cancelled(deadline))
            cut_at_s = fmin(cut_at_s, now_s + grace_s);
    }
    worker_stop(worker);
    return now_s >= timeout_at_s ? EXCHANGE_TIMED_OUT : EXCHANGE_CUT;
}

bool worker_start(struct worker *worker, const atomic_bool *cancel, struct error *error)
{
    int sockets[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, sockets) != 0)
        return fail_errno(error, "cannot start a worker");
    struct process_options options = worker->options;
    options.channel_fd = sockets[1];
    options.file_bytes = options.file_bytes ? options.file_bytes : OUTPUT_BYTES;
    worker->socket_fd = sockets[0];
    bool started = process_start(&worker->process, &options, error);
    close(sockets[1]);
    struct worker_reply reply = {.message = "did not answer"};
    if (started) {
        enum exchange_result exchange =
            await(worker, start_timeout_s, &(struct deadline){INFINITY, cancel}, &reply);
        started =
            (exchange == EXCHANGE_REPLIED && reply.answer == ANSWER_DONE) ||
            fail(error, ERROR_UNAVAILABLE, NULL, "the worker cannot start: %s", reply.message);
    }
    if (started)
        atomic_store(&worker->pid, worker->process.pid);
    else
        worker_stop(worker);
    return started;
}

void worker_stop(struct worker *worker)
{
    atomic_store(&worker->pid, 0);
    process_end(&worker->process);
    if (worker->socket_fd > 0)
        close(worker->socket_fd);
    worker->socket_fd = 0;
}

bool worker_is_alive(const struct worker *worker)
{
    return worker->process.pid > 0 && !process_has_exited(&worker->process);
}

enum exchange_result worker_exchange(struct worker *worker, const struct worker_request *request,
                                     double timeout_s, const struct deadline *deadline,
                                     struct worker_reply *reply)
{
    process_output_clear(&worker->process);
    if (TEMP_FAILURE_RETRY(send(worker->socket_fd, request, sizeof *request, MSG_NOSIGNAL)) < 0)
        return report_death(worker, reply);
    return await(worker, timeout_s, deadline, reply);
}
