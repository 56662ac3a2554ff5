/* Lets several threads work through one share of a gemm. Cores are seldom equally fast: one has
 * a busy sibling, or an interrupt, or is of a smaller kind. So a thread that has finished its
 * own share can take strips from the others'.
 *
 * A strip is one row of tiles in one cache block. Strips are numbered in the order of the loops,
 * and each element of C gets its terms in the same order whoever adds them, so results do not
 * vary.
 *
 * Needs no macros.
 * Provides struct progress, which must start as zeros, and struct strip_cursor, with which a
 * thread takes strips, reports them finished and waits for earlier ones. */
#pragma once

#include <sched.h>

/* How many strips of a share have been taken, and how many finished. It fills a cache line,
 * which stays in the owner's core until another thread joins in. */
struct progress {
    _Alignas(64) long taken;
    long finished;
};

/* One thread's position in a share. */
struct strip_cursor {
    struct progress *shared; /* Null if no other thread may take strips. */
    long strip;              /* The strip that this thread has taken. */
    long passed;             /* The strips in all blocks before the present one. */
};

static inline void take_strip(struct strip_cursor *cursor)
{
    cursor->strip = cursor->shared ? __atomic_fetch_add(&cursor->shared->taken, 1, __ATOMIC_RELAXED)
                                   : cursor->strip + 1;
}

static inline void report_finished(const struct strip_cursor *cursor, long strips)
{
    if (cursor->shared)
        __atomic_fetch_add(&cursor->shared->finished, strips, __ATOMIC_RELEASE);
}

/* Waits until `strips` strips are finished. It cannot deadlock: each of them has been taken by a
 * running thread, which waits only for earlier ones. */
static inline void wait_until_finished(const struct strip_cursor *cursor, long strips)
{
    while (cursor->shared && __atomic_load_n(&cursor->shared->finished, __ATOMIC_ACQUIRE) < strips)
        sched_yield();
}
