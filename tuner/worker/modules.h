/* Keeps the most recently used of the candidates' shared objects open. It cannot keep them all, as
 * a process runs out of mappings near 13,000. A zeroed one is empty. */
#pragma once

#include "tuner/toolchain/module.h"
#include "tuner/worker/protocol.h"

enum { MAX_OPEN_MODULES = 64 };

struct modules {
    struct open_module {
        char path[PATH_MAX];
        void *handle;
        const struct kernel_module *entry;
        bool uses_openmp;
        uint64_t last_use;
    } open[MAX_OPEN_MODULES];
    uint64_t uses;
};

/* Opens the module if need be. The result is valid until MAX_OPEN_MODULES others have been asked
 * for. */
const struct open_module *modules_get(struct modules *modules, const struct invocation *invocation,
                                      struct error *error);
