/* hone doctor's checks of one device. Each is an ordinary job for the daemon, on the kernels in the
 * folder kernels/doctor, and a reading of its result. */
#pragma once

#include "clients/cli/cli.h"

enum { MAX_CHECK_JOBS = 12 };

/* The caller gives the fields up to `jobs`, and leaves those zero. */
struct device_checks {
    struct cli *cli;
    const cJSON *device; /* as /devices gives it */
    cJSON *findings;     /* the list to add to */
    cJSON *evidence;     /* a list, which gets each job with its trials */
    struct {
        struct reply job;
        struct error refusal; /* if there is no job */
    } jobs[MAX_CHECK_JOBS];
};

/* These are two steps, so that all GPUs can be at work together. The second frees what the first
 * holds. A job that cannot be run becomes a finding. */
void device_checks_submit(struct device_checks *checks);
void device_checks_collect(struct device_checks *checks);
