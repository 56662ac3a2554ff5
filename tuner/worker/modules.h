/* Keeps the most recently used modules loaded, be they shared objects or cubins. It cannot keep
 * them all, as a process runs out of mappings near 13,000. A zeroed one is empty. A module stays
 * valid until MAX_OPEN_MODULES others have been asked for. */
#pragma once

#include "tuner/toolchain/module.h"
#include "tuner/worker/protocol.h"

enum { MAX_OPEN_MODULES = 64 };

struct modules {
    struct open_module {
        char path[PATH_MAX]; /* empty unless it is loaded */
        void *handle;
        void *contents; /* a shared object's struct kernel_module, or a cubin's report and image */
        uint64_t last_use;
    } open[MAX_OPEN_MODULES];
    uint64_t uses;
};

/* Returns the module with this path or else the least recently used, for the caller to replace. */
struct open_module *modules_find(struct modules *modules, const char *path);

/* Returns the invocation's shared object, which it opens if need be. */
const struct open_module *modules_get(struct modules *modules, const struct invocation *invocation,
                                      struct error *error);
