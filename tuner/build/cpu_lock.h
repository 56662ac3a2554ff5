/* Whose turn it is on the host's cores: the CPU device's, or that of the compilers for another
 * device. One has them at a time, in the order of asking, so no compiler runs while the CPU is
 * being timed, and several GPUs do not each start a compiler on every core. */
#pragma once

#include <pthread.h>

#include "tuner/base/clock.h"

struct cpu_lock {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    bool taken;
    struct cpu_lock_waiter *queue;
};

void cpu_lock_init(struct cpu_lock *cpu_lock);

/* False, and not inside, if `cancel` is set while it waits. */
bool cpu_lock_enter(struct cpu_lock *cpu_lock, const atomic_bool *cancel);
void cpu_lock_leave(struct cpu_lock *cpu_lock);
