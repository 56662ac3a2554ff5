/* Waiting for a job. The wait itself costs the machine nothing, which matters as it may be the
 * machine being timed; only a progress bar and a listener ask for news. */
#pragma once

#include <stdint.h>

#include "clients/cli/cli.h"

/* Sends a request that does not wait, and gives the queued job. Ctrl-C does not cut it short, or
 * nobody would know which job to cancel. */
bool job_submit(struct cli *cli, const char *path, const cJSON *request, struct reply *job,
                struct error *error);

/* Replaces `job` with the same job once it has ended. If `owned`, Ctrl-C cancels the job and this
 * still succeeds; else Ctrl-C ends only the wait. */
bool job_follow(struct cli *cli, struct reply *job, bool owned, struct error *error);

/* It is given the job, with its results so far, when more of its problems are done. */
struct job_listener {
    void (*hear)(void *context, const cJSON *job);
    void *context;
};

/* This is job_follow with a listener, which may be NULL. Nothing is heard of a job of one problem,
 * and the last problems of any job may be left for the caller to find in `job`. */
bool job_follow_with(struct cli *cli, struct reply *job, bool owned,
                     const struct job_listener *listener, struct error *error);

bool job_cancel(struct cli *cli, int64_t id, struct reply *job, struct error *error);

bool job_has_ended(const cJSON *job);
