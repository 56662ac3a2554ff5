/* hone's own kernels on the GPU, whose source is support.inc. One reads memory, to evict the L2
 * cache and to exercise the timer. The other takes a checksum, so that an input need not travel
 * back to the host to be checked. */
#pragma once

#include "tuner/worker/cuda/context.h"

/* Finds the kernels in their module. They stay valid as long as a cubin does: see modules.h. */
bool support_bind(struct context *context, const char *module, struct error *error);

/* These two only put work on the stream, so they can be captured. */

/* Fills the L2 cache with clean lines. Writing would leave dirty ones, and the next kernel would
 * pay for writing them back. */
cuda_result support_evict(const struct context *context);

/* A kernel of one thread whose time grows with `steps`, which is at most MAX_DELAY_STEPS. With 0 it
 * does nothing. */
enum { MAX_DELAY_STEPS = 256 };
cuda_result support_delay(const struct context *context, int64_t steps);

/* `start` is aligned to 8 bytes. A change within one word always changes the checksum. */
bool support_checksum(const struct context *context, cuda_address start, size_t bytes,
                      uint64_t *checksum, struct error *error);
