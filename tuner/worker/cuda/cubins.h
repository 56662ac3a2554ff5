/* The cubins that a worker has loaded: the most recently used. A zeroed one is empty. */
#pragma once

#include <limits.h>

#include "tuner/nvidia/cubin_report.h"
#include "tuner/worker/cuda/context.h"

enum { MAX_CUBINS = 64 };

struct cubin {
    char path[PATH_MAX];
    struct cubin_report
        *report; /* and after it the image, which a lazy driver may read at any time */
    cuda_module module;
    uint64_t last_use;
};

struct cubins {
    struct cubin items[MAX_CUBINS];
    uint64_t uses;
};

/* Valid until MAX_CUBINS others have been asked for. */
const struct cubin *cubins_get(struct cubins *cubins, const struct context *context,
                               const char *path, struct error *error);
