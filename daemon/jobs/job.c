#include "daemon/jobs/job.h"

#include <stdlib.h>

/* On one device. More would only make each slower, and hold more memory. */
enum { MAX_RUNNING = 8 };

struct job *job_create(const struct node *node, struct error *error)
{
    struct job *job = allocated(
        calloc(1, sizeof(struct job) + node->devices->count * sizeof(struct ticket)), error);
    if (job && (job->record = allocated(calloc(1, sizeof *job->record), error))) {
        job->node = node_hold(node);
        job->end = JOB_DONE;
        return job;
    }
    free(job);
    return NULL;
}

void job_free(struct job *job)
{
    if (!job)
        return;
    for (size_t i = 0; i < job->node->devices->count; i++)
        run_free(job->tickets[i].run);
    node_release(job->node);
    free(job->record);
    free(job);
}

void job_stop(struct job *job, enum job_state end, const struct error *error)
{
    if (job->end == JOB_DONE) {
        job->end = end;
        if (error)
            job->record->error = *error;
    }
    atomic_store(&job->stop, true);
}

void ticket_enqueue(struct ticket **queue, struct ticket *ticket)
{
    while (*queue)
        queue = &(*queue)->next;
    *queue = ticket;
    ticket->next = NULL;
    ticket->queued = true;
}

void ticket_dequeue(struct ticket **queue, struct ticket *ticket)
{
    while (*queue != ticket)
        queue = &(*queue)->next;
    *queue = ticket->next;
    ticket->queued = false;
}

struct ticket *ticket_due(struct ticket *queue)
{
    size_t running = 0;
    for (const struct ticket *ticket = queue; ticket; ticket = ticket->next)
        running += ticket->run != NULL;
    while (queue && !queue->run && running >= MAX_RUNNING)
        queue = queue->next;
    return queue;
}
