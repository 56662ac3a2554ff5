/* The system calls that a confined process may make. Any other fails with ENOSYS, on which
 * libraries fall back to an older call. */
#pragma once

#include <linux/filter.h>

#include "tuner/base/arena.h"

enum confined_role {
    CONFINED_COMPILER,
    CONFINED_CPU_WORKER,
    CONFINED_GPU_WORKER,
    CONFINED_ROLE_COUNT,
};

/* Builds the seccomp program for a role, in the arena. */
bool filter_build(struct sock_fprog *filter, enum confined_role role, struct arena *arena,
                  struct error *error);

/* Puts the filter in force. Call it between fork and exec, as it writes the pid of the caller into
 * the program. Sets errno on failure. */
bool filter_enter(const struct sock_fprog *filter);
