/* A workspace's buffers on the GPU, guard zones included, so that the host's check sees all that a
 * call did. Memory is kept from one problem to the next. A zeroed one is empty. */
#ifndef HONE_CUDA_MIRROR_H
#define HONE_CUDA_MIRROR_H

#include "tuner/cuda/context.h"
#include "tuner/worker/workspace.h"

struct block {
    cuda_address address;
    size_t bytes;
};

struct image {
    struct block block;
    cuda_address data;  /* within the block */
    struct block start; /* what an inout buffer holds before a call */
    void *pinned;       /* the host's side of timed transfers */
    size_t pinned_bytes;
};

struct mirror {
    const struct workspace *workspace;
    uint64_t generation, pinned_generation; /* of the workspace, when it was copied */
    struct image images[MAX_ARGS];
    struct image work;
};

/* Makes the block at least this large. Its contents are unspecified. */
bool block_reserve(struct block *block, const struct context *context, size_t bytes,
                   struct error *error);

/* Brings the arguments up to date, if the workspace has been prepared since. */
bool mirror_update(struct mirror *mirror, const struct context *context, bool transfers,
                   struct error *error);

bool mirror_reserve_work(struct mirror *mirror, const struct context *context, struct error *error);

/* Before a checked call: poisons and guards the scratch memory, and if `again`, also gives the
 * outputs the values that they were prepared with. */
bool mirror_reset(const struct mirror *mirror, const struct context *context, bool again,
                  struct error *error);

/* After a checked call: copies every buffer and guard to the workspace. */
bool mirror_download(const struct mirror *mirror, const struct context *context,
                     struct error *error);

/* These only put work on the stream, so they can be captured. */
cuda_result mirror_restore(const struct mirror *mirror, const struct context *context);
cuda_result mirror_send_inputs(const struct mirror *mirror, const struct context *context);
cuda_result mirror_fetch_outputs(const struct mirror *mirror, const struct context *context);

/* Frees the large buffers. */
void mirror_rest(struct mirror *mirror, const struct context *context);

#endif
