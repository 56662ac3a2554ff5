/* Lets gemv and gevm go through a matrix in the opposite order at every other call. An iterative
 * solver uses one matrix again and again. In a fixed order, each slab of rows is evicted just
 * before it is needed. A reverse pass starts with the slabs that are still in the caches. */
#pragma once

/* A slab is long enough for the hardware's prefetcher, and much smaller than L2. */
enum { SLAB_BYTES = 128 << 10 };

/* Returns true at every other call on the same thread. */
static inline int is_reverse_pass(void)
{
    static _Thread_local int is_reverse;
    return is_reverse ^= 1;
}
