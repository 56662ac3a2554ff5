/* A workspace's buffers on the GPU, guard zones included, so that the host's check sees all that a
 * call did. Inputs go to the card once each time that the workspace is prepared, and stay there for
 * every candidate. Memory is kept from one problem to the next. A zeroed one is empty. */
#pragma once

#include "tuner/worker/cuda/support.h"
#include "tuner/worker/workspace.h"

/* One argument's buffer on the GPU. */
struct image {
    const struct buffer *host; /* the buffer that it mirrors */
    enum role role;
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
    const struct context *context;
    /* Each buffer is an allocation of just its size, with no guard zones. A checker such as
     * compute-sanitizer knows only allocations, and sees no fault inside one. */
    bool unguarded;
    uint64_t generation, pinned_generation; /* of the workspace, when it was copied */
    struct image images[MAX_ARGS];
    size_t count;
    struct image work;
};

/* Brings the arguments up to date, if the workspace has been prepared since. */
bool mirror_update(struct mirror *mirror, bool transfers, struct error *error);

bool mirror_reserve_work(struct mirror *mirror, struct error *error);

/* Poisons and guards the scratch memory, before calls that will be checked. */
bool mirror_reset_work(const struct mirror *mirror, struct error *error);

/* Copies the outputs, all the guards and any changed input to the workspace, after calls that will
 * be checked. */
bool mirror_download(const struct mirror *mirror, struct error *error);

/* Takes a checksum of all that a call may write on the GPU: its outputs and its scratch memory. */
bool mirror_checksum_written(const struct mirror *mirror, uint64_t *checksum, struct error *error);

/* The first two give buffers the values that they were prepared with. The others are the transfers
 * between the host and the GPU that may be timed with a call. */
enum mirror_copy { RESTORE_INOUTS, RESTORE_OUTPUTS, SEND_INPUTS, FETCH_OUTPUTS };

/* This only puts work on the stream, so it can be captured. */
cuda_result mirror_copy(const struct mirror *mirror, enum mirror_copy copy);

/* Frees the large buffers. */
void mirror_trim(struct mirror *mirror);
