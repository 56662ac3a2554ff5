/* A thread that tidies the store behind the jobs: it removes the oldest trials and jobs past their
 * limits, and keeps trying to store the ends that could not be stored. Any thread may call on it.
 */
#pragma once

#include "daemon/core/node.h"
#include "daemon/store/job_store.h"

/* It is the caller's to allocate, so that ending a job needs no memory. */
struct job_end {
    int64_t job_id;
    enum job_state state;
    struct error error; /* if the job failed */
    struct job_end *next;
};

struct janitor *janitor_start(const struct node *node, struct error *error);

/* A job whose end is still not stored is resumed at the next start. */
void janitor_stop(struct janitor *janitor);

/* Takes the end over, and frees it once it is stored. Fails if that was not at once. */
bool janitor_end_job(struct janitor *janitor, struct job_end *end, struct error *error);
