/* Runs a grid on the CPU: one block at a time, with a fiber for each thread. There is one machine
 * in a process, and it never runs again after a fault. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "tests/cuda_emulator/include/emulator_abi.h"

enum {
    WARP_SIZE = 32,
    MAX_BLOCK_THREADS = 1024,
    STATIC_SHARED_BYTES = 48 << 10,
    MAX_SHARED_BYTES = 227 << 10,
};

struct range {
    unsigned char *start;
    size_t bytes;
};

static inline bool range_holds(struct range range, const void *address, size_t bytes)
{
    size_t offset = (uintptr_t)address - (uintptr_t)range.start;
    return offset < range.bytes && bytes <= range.bytes - offset;
}

struct grid {
    void (*call)(void **parameters);
    void **parameters;
    struct emulator_index size, block_size, cluster_size;
    struct range image; /* the module's code and variables */
    struct range static_shared;
    size_t dynamic_shared_bytes;
};

/* Returns the time that it is deemed to have taken. A fault is passed to context_kill. */
uint64_t machine_run(const struct grid *grid);

/* The rest is for the machine's own parts, while a thread runs. */

unsigned machine_thread(void);

/* The block's place in its cluster. */
unsigned machine_cluster_rank(void);

/* Lets the other threads run, for one that waits on an mbarrier. */
void machine_yield(void);

/* What a warp does together. `lanes` has each lane's argument, or NULL where it takes no part. */
typedef void warp_action(void *const *lanes, unsigned first_thread);

/* Returns once the lanes in the mask have all called it and the action has been taken. */
void machine_meet(unsigned mask, warp_action *action, void *argument);
