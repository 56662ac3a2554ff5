/* A folder that is filled in before it is moved into place. What is not moved is removed, however
 * the process ends: by a child process that outlives it or, if that is killed as well, by the next
 * draft in the same parent folder. It is for a process that has one thread and no other child. */
#pragma once

#include <limits.h>

#include "tuner/base/error.h"

struct draft {
    char path[PATH_MAX]; /* It is empty at first, and only its owner can read it. */
    int cleaner_fd;      /* The child removes the draft once this is closed. */
    int lock_fd;
};

/* Takes over SIGINT, SIGTERM and SIGHUP, so that they end the process only after the removal. */
bool draft_open(struct draft *draft, const char *parent, struct error *error);

/* Returns when the removal is done. */
void draft_close(struct draft *draft);
