/* Lets threads work through one share together. Cores are seldom equally fast: one has a busy
 * sibling, or an interrupt, or is of a smaller kind. So with STEAL, a thread that has finished its
 * own share takes strips from the others'. They are numbered in the order of the loops, and each
 * element of C gets its terms in the same order whoever adds them, so results do not vary. */
#pragma once

#include <sched.h>

/* Counts of strips, in a cache line that stays with the share's owner until another comes. */
struct progress {
    _Alignas(64) long taken;
    long finished;
};

/* One thread's way through a share. */
struct walk {
    struct progress *shared; /* null if it is alone */
    long strip;              /* the one that it has taken */
    long passed;             /* how many come before the block that it has got to */
};

static inline void take_strip(struct walk *walk)
{
    walk->strip = walk->shared ? __atomic_fetch_add(&walk->shared->taken, 1, __ATOMIC_RELAXED)
                               : walk->strip + 1;
}

static inline void report_finished(const struct walk *walk, long strips)
{
    if (walk->shared)
        __atomic_fetch_add(&walk->shared->finished, strips, __ATOMIC_RELEASE);
}

/* Each strip that it waits for is in the hands of a running thread, which waits for no later one.
 */
static inline void wait_until_finished(const struct walk *walk, long strips)
{
    while (walk->shared && __atomic_load_n(&walk->shared->finished, __ATOMIC_ACQUIRE) < strips)
        sched_yield();
}
