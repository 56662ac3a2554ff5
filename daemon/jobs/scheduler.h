/* The jobs that have not ended, with a queue and a thread for each device. The jobs on a device
 * take turns, so a long one does not hold up a short one. Any thread may call these functions. */
#pragma once

#include "daemon/jobs/client_runner.h"
#include "daemon/request/bench_request.h"

struct scheduler;

/* Called from any thread, with no lock held, once scheduler_has is false for the job. `fault` is
 * NULL unless its end could not be stored yet. */
typedef void job_listener(void *context, int64_t job_id, const struct error *fault);

/* Starts the workers, and takes up the jobs that the last daemon left unfinished. A GPU whose
 * worker cannot start is withdrawn from the node. */
struct scheduler *scheduler_create(struct node *node, job_listener *listener, void *context,
                                   struct error *error);

/* Stops the work within a second or so, and leaves the jobs to be resumed. Afterwards the other
 * functions may still be called, and nothing is accepted. */
void scheduler_halt(struct scheduler *scheduler);

/* A flag that scheduler_halt sets, for work that should end with it. */
const atomic_bool *scheduler_halted(const struct scheduler *scheduler);
void scheduler_free(struct scheduler *scheduler);

/* Stores the job and queues it. `text` is what the request was read from. */
bool scheduler_submit(struct scheduler *scheduler, const struct bench_request *request,
                      const char *text, int64_t *job_id, struct error *error);

/* The job ends soon after, if it has not already. */
void scheduler_cancel(struct scheduler *scheduler, int64_t job_id);

bool scheduler_has(struct scheduler *scheduler, int64_t job_id);

/* Returns NULL unless the job goes on and its client runs it. The caller frees the runner. */
struct client_runner *scheduler_client_runner(struct scheduler *scheduler, int64_t job_id);

/* Returns a device whose thread has work and has shown no progress for this long, or NULL. Waiting
 * for a worker or a compiler, which have limits of their own, counts as progress. */
const struct device *scheduler_stuck_device(struct scheduler *scheduler, double for_s);

/* These take the index of a device. The process id is 0 while it has no worker. */
int scheduler_worker_pid(const struct scheduler *scheduler, size_t device);
int64_t scheduler_worker_restarts(const struct scheduler *scheduler, size_t device);
