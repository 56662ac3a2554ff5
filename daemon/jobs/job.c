#include "daemon/jobs/job.h"

#include <stdlib.h>

/* This many jobs may have begun on one device. More would only make each slower, and hold more
 * memory. */
enum { MAX_RUNNING = 8 };

struct job *job_create(const struct node *node, const struct catalog *catalog, struct error *error)
{
    struct job *job = allocated(
        calloc(1, sizeof(struct job) + node->devices->count * sizeof(struct queue_entry)), error);
    if (job && (job->record = allocated(calloc(1, sizeof *job->record), error))) {
        job->node = node;
        job->catalog = catalog_hold(catalog);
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
        run_free(job->entries[i].run);
    if (job->client)
        client_runner_close(job->client);
    client_runner_free(job->client);
    catalog_free(job->catalog);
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

void queue_entry_enqueue(struct queue_entry **queue, struct queue_entry *entry)
{
    while (*queue)
        queue = &(*queue)->next;
    *queue = entry;
    entry->next = NULL;
    entry->queued = true;
}

void queue_entry_dequeue(struct queue_entry **queue, struct queue_entry *entry)
{
    while (*queue != entry)
        queue = &(*queue)->next;
    *queue = entry->next;
    entry->queued = false;
}

struct queue_entry *queue_entry_due(struct queue_entry *queue)
{
    size_t running = 0;
    for (const struct queue_entry *entry = queue; entry; entry = entry->next)
        running += entry->run != NULL;
    while (queue && !queue->run && running >= MAX_RUNNING)
        queue = queue->next;
    return queue;
}
