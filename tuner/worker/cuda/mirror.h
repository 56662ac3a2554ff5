/* A workspace's buffers on the GPU, guard zones included, so that the host's check sees all that a
 * call did. Inputs go to the card once each time that the workspace is prepared, and stay there for
 * every candidate. Memory is kept from one problem to the next. A zeroed one is empty. */
#pragma once

#include "tuner/worker/cuda/support.h"
#include "tuner/worker/workspace.h"

/* One argument's buffer on the GPU. */
struct image {
    struct block block;
    cuda_address data;                /* within the block */
    size_t guard_before, guard_after; /* in bytes */
    struct block start;               /* what an output holds before a call */
    uint64_t checksum;                /* of an input, as it was uploaded */
    void *pinned;                     /* the host's side of timed transfers */
    size_t pinned_bytes;
};

struct mirror {
    const struct workspace *workspace;
    const struct support *support;
    /* Each buffer is an allocation of just its size, with no guard zones. A checker such as
     * compute-sanitizer knows only allocations, and sees no fault inside one. */
    bool unguarded;
    uint64_t generation, pinned_generation; /* of the workspace, when it was copied */
    struct image images[MAX_ARGS];
    struct image work;
};

/* Brings the arguments up to date, if the workspace has been prepared since. */
bool mirror_update(struct mirror *mirror, const struct context *context, bool transfers,
                   struct error *error);

bool mirror_reserve_work(struct mirror *mirror, const struct context *context, struct error *error);

/* Poisons and guards the scratch memory, before calls that will be checked. */
bool mirror_reset_work(const struct mirror *mirror, const struct context *context,
                       struct error *error);

/* Copies the outputs, all the guards and any changed input to the workspace, after calls that will
 * be checked. */
bool mirror_download(const struct mirror *mirror, const struct context *context,
                     struct error *error);

/* These only put work on the stream, so they can be captured. The first gives the inout buffers the
 * values that they were prepared with, and with `all_outputs` the other outputs too. */
cuda_result mirror_restore(const struct mirror *mirror, const struct context *context,
                           bool all_outputs);
cuda_result mirror_send_inputs(const struct mirror *mirror, const struct context *context);
cuda_result mirror_fetch_outputs(const struct mirror *mirror, const struct context *context);

/* Frees the large buffers. */
void mirror_trim(struct mirror *mirror, const struct context *context);
