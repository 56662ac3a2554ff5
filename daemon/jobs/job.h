/* A job that has not ended, and its places in the devices' queues. Nothing here locks: the
 * scheduler does. */
#pragma once

#include "daemon/jobs/client_runner.h"
#include "daemon/jobs/janitor.h"
#include "daemon/jobs/run.h"

/* A job's place in one device's queue. */
struct queue_entry {
    struct job *job;
    struct run *run; /* NULL until its first turn */
    bool queued;     /* false while it has the device, and once it has ended */
    struct queue_entry *next;
};

struct job {
    int64_t id;
    const struct node *node;
    const struct catalog *catalog; /* This is the one that the job was accepted with. */
    struct client_runner *client;  /* NULL unless its client runs the trials */
    struct runner client_runner;
    atomic_bool stop;
    enum job_state end;     /* JOB_DONE unless something stops it */
    struct job_end *record; /* takes the error, if it fails */
    size_t open_entries;
    struct job *next;
    struct queue_entry entries[]; /* for each device */
};

/* The job holds the catalog until it is freed. */
struct job *job_create(const struct node *node, const struct catalog *catalog, struct error *error);
void job_free(struct job *job);

/* The first reason to stop a job is the one that it ends with. `error` may be NULL. */
void job_stop(struct job *job, enum job_state end, const struct error *error);

void queue_entry_enqueue(struct queue_entry **queue, struct queue_entry *entry);
void queue_entry_dequeue(struct queue_entry **queue, struct queue_entry *entry);

/* Returns the entry whose turn it is, or NULL. */
struct queue_entry *queue_entry_due(struct queue_entry *queue);
