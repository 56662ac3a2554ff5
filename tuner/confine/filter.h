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

/* The program is in the arena. */
bool filter_build(struct sock_fprog *filter, enum confined_role role, struct arena *arena,
                  struct error *error);

/* For between fork and exec, as it writes the caller's pid into the program. Sets errno on failure.
 */
bool filter_enter(const struct sock_fprog *filter);
