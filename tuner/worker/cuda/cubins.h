/* Keeps the most recently used cubins loaded. A zeroed one is empty. */
#pragma once

#include <limits.h>

#include "tuner/nvidia/cubin_report.h"
#include "tuner/worker/cuda/context.h"

enum { MAX_CUBINS = 64 };

struct cubin {
    char path[PATH_MAX];
    struct cubin_report *report; /* The image follows it, as a lazy driver may read that later. */
    cuda_module module;
    uint64_t last_use;
};

struct cubins {
    struct cubin items[MAX_CUBINS];
    uint64_t uses;
};

/* Loads the cubin if need be. The result is valid until MAX_CUBINS others have been asked for. */
const struct cubin *cubins_get(struct cubins *cubins, const struct context *context,
                               const char *path, struct error *error);
