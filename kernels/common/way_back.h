/* A solver goes through one matrix again and again. Taking its slabs last to first on the way back
 * begins with those that are still in the caches, where a fixed order evicts each just before it is
 * needed. */
#pragma once

enum { SLAB_BYTES = 128 << 10 }; /* long enough for the hardware's prefetching, and well under L2 */

/* True at every other call by a thread. */
static inline int is_way_back(void)
{
    static _Thread_local int is_back;
    return is_back ^= 1;
}
