/* A thread that removes the oldest trials and jobs once they pass their limits. If the final state
 * of a job could not be stored, as on a full disk, it also keeps trying to store that. Any thread
 * may call these functions. */
#pragma once

#include "daemon/core/node.h"
#include "daemon/store/job_store.h"

/* The final state of a job. It is allocated with the job, so that ending a job needs no memory. */
struct job_end {
    int64_t job_id;
    enum job_state state;
    struct error error; /* if the job failed */
    struct job_end *next;
};

struct janitor *janitor_start(const struct node *node, struct error *error);

/* A job whose end is still not stored is resumed at the next start. */
void janitor_stop(struct janitor *janitor);

/* Takes the end over, and frees it once it is stored. Fails if the first try fails. */
bool janitor_end_job(struct janitor *janitor, struct job_end *end, struct error *error);
