/* The worker's OpenMP threads. OMP_PLACES, set by the daemon, pins them: the runtime ends and
 * starts threads as teams change size, and only it can pin the new ones. */
#pragma once

#include <stdbool.h>

/* Returns one thread for each core: the number of places, or OMP_NUM_THREADS in a worker that is
 * not pinned. */
int pool_size(void);

/* Undoes what a kernel may have done to the thread count and the floating-point mode, and leaves a
 * team of `threads` awake. */
void pool_reset(int threads);

/* Returns the floating-point exceptions that the team has raised since it was last asked, as FE_
 * bits. */
int pool_take_exceptions(void);

/* Pins the calling thread to the first core, or lets it run on all of the pool's. */
void pool_pin_caller(bool pinned);
