/* Timing calls by the GPU's own clock. Before every call, and outside the timed span, inout buffers
 * get their starting values again. */
#ifndef HONE_CUDA_STOPWATCH_H
#define HONE_CUDA_STOPWATCH_H

#include "tuner/cuda/call.h"

/* One call, straight on the stream. The time includes the gap before
 * its launch, some 5 us. */
bool stopwatch_once(struct call *call, double *time_us, struct error *error);

/* The time of one call of the batch. The calls and their events are replayed as a graph, so the
 * time does not depend on how fast the host launches, even while compilers have all its cores. What
 * cannot be captured is launched in the plain way. A cold batch overwrites `eviction`. */
bool stopwatch_batch(struct call *call, const struct batch *batch, const struct block *eviction,
                     double *time_us, struct error *error);

#endif
