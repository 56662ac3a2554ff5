/* A worker's hold on its GPU: the driver, the stream, the loaded modules and the memory. It lasts
 * as long as the process, and all work goes on the one stream. */
#pragma once

#include "tuner/nvidia/driver.h"
#include "tuner/nvidia/monitor.h"
#include "tuner/worker/modules.h"

/* One allocation. A zeroed one is empty. */
struct block {
    cuda_address address;
    size_t bytes;
    size_t fence_bytes; /* of addresses on either side that nothing is mapped to; 0 for none */
};

struct context {
    struct driver driver;
    struct monitor monitor;
    cuda_stream stream;
    cuda_event start, stop;
    void *staging; /* pinned memory, through which copies go */
    int device, l2_bytes, sms, sm_threads;
    struct modules cubins, shared_objects;
    /* These are hone's own kernels, with what the first reads and where the second adds up. */
    cuda_function read, checksum;
    struct block zeros, total;
};

bool context_open(struct context *context, int ordinal, struct error *error);

/* Loads a cubin if need be. Its contents are its struct cubin_report, which the image follows. */
const struct open_module *context_cubin(struct context *context, const char *path,
                                        struct error *error);

/* Makes the block at least this large, or with `exact` just this large. Its contents are
 * unspecified. */
bool block_reserve(struct block *block, const struct context *context, size_t bytes, bool exact,
                   struct error *error);
/* The same, with addresses on either side that fault. An ordinary allocation may lie against the
 * next one, so a stray read need not fault there. If the driver cannot map memory in this way, as
 * on some virtual GPUs, the block is an ordinary one. */
bool block_reserve_fenced(struct block *block, const struct context *context, size_t bytes,
                          struct error *error);
void block_free(struct block *block, const struct context *context);

/* Both follow the work on the stream, and return when the copy is done. They go through the
 * context's pinned buffer, as the driver copies pageable memory on one thread, at a fraction of the
 * bus's speed. Pinning the host's buffers in place would tie them to the driver while the workspace
 * maps and unmaps them. */
bool memory_upload(const struct context *context, cuda_address to, const void *from, size_t bytes,
                   struct error *error);
bool memory_download(const struct context *context, void *to, cuda_address from, size_t bytes,
                     struct error *error);
