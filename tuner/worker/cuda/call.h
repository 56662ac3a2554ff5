/* A candidate bound to a mirror's buffers, ready to be put on the stream any number of times: the
 * launches of a cubin, or a function of the host's that calls a library. */
#pragma once

#include "tuner/worker/cuda/mirror.h"

/* The caller gives the first three fields. It points into itself, so it must not be moved. */
struct call {
    struct context *context;
    const struct mirror *mirror;
    const struct invocation *invocation;
    void *values[MAX_ARGS + HOST_VALUE_COUNT]; /* a pointer to each argument's value */

    const struct kernel_module *host; /* NULL for a cubin */
    char refusal[REFUSAL_BYTES];

    cuda_function functions[MAX_LAUNCHES];
    void *parameters[MAX_LAUNCHES][MAX_LAUNCH_ARGS];
    struct cuda_tensor_map maps[MAX_LAUNCHES][MAX_TENSOR_MAPS];
};

/* Loads it, and sets its constants and run-time knobs. */
bool call_bind(struct call *call, struct error *error);

/* Makes its tensor maps. They hold addresses, so the mirror must be up to date. */
bool call_map_tensors(struct call *call, struct error *error);

/* One call, with its transfers if the invocation has them. */
bool call_enqueue(struct call *call, struct error *error);

void call_read_occupancy(const struct call *call, struct readings *readings);
