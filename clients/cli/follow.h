/* Waiting for a job. The wait itself costs the machine nothing, which matters as it may be the
 * machine being timed; only a progress bar asks for news. */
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

bool job_cancel(struct cli *cli, int64_t id, struct reply *job, struct error *error);

bool job_has_ended(const cJSON *job);
