/* The lock on the host's cores. It is held by a job that times kernels on the CPU, or by whoever
 * compiles for anything else. So no compiler runs while the CPU is being timed, and several GPUs do
 * not each start a compiler on every core. Threads get it in the order in which they asked. */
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

/* Waits for the lock. Returns false, without the lock, if `cancel` is set meanwhile. */
bool cpu_lock_enter(struct cpu_lock *cpu_lock, const atomic_bool *cancel);
void cpu_lock_leave(struct cpu_lock *cpu_lock);
