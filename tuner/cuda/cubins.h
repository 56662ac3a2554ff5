/* The cubins that a worker has loaded: the most recently used. A zeroed one is empty. */
#ifndef HONE_CUDA_CUBINS_H
#define HONE_CUDA_CUBINS_H

#include <limits.h>

#include "tuner/cuda/context.h"
#include "tuner/cuda/report.h"

enum { MAX_CUBINS = 64 };

struct cubin {
    char path[PATH_MAX];
    struct report *report; /* and after it the image, which a lazy driver may read at any time */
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

#endif
