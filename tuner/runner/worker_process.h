/* The daemon's end of a worker process: starting it, and exchanging a request for a reply. One
 * thread uses it, though any may read `pid`. The caller fills in the fields up to `memory_bytes`,
 * and must stop the worker in the end. */
#pragma once

#include "tuner/base/clock.h"
#include "tuner/base/process.h"
#include "tuner/worker/protocol.h"

struct worker {
    struct process_options options; /* If its `file_bytes` is 0, the usual limit holds. */
    size_t memory_bytes; /* it is ended once it is seen to take up more; 0 for no limit */
    struct process process;
    int socket_fd;
    atomic_int pid; /* 0 while there is none */
};

enum exchange_result {
    EXCHANGE_REPLIED,
    /* After these the worker is gone. */
    EXCHANGE_DIED, /* the reply's message says how, with the last that it printed */
    EXCHANGE_TIMED_OUT,
    EXCHANGE_CUT, /* by the deadline */
};

/* Returns once the worker is ready, or fails soon after `cancel`, which may be NULL, is set. */
bool worker_start(struct worker *worker, const atomic_bool *cancel, struct error *error);
void worker_stop(struct worker *worker);
bool worker_is_alive(const struct worker *worker);

/* Sends a request and waits for the reply. One that comes shortly after the deadline is still
 * taken, as that keeps the worker warm. */
enum exchange_result worker_exchange(struct worker *worker, const struct worker_request *request,
                                     double timeout_s, const struct deadline *deadline,
                                     struct worker_reply *reply);
