/* A block's shared memory. Each byte remembers who last wrote and read it, so a race is found in
 * whatever order the threads happen to run. Whatever is wrong ends in emulator_fault. */
#pragma once

#include "tests/cuda_emulator/machine/machine.h"

void shared_begin_block(const struct grid *grid);

/* A barrier: what came before it cannot race with what comes after. */
void shared_order_block(void);
void shared_order_warp(unsigned warp);

/* False if the bytes are not in shared memory. */
bool shared_access(const void *address, size_t bytes, enum emulator_access access, unsigned thread);

/* The bytes at a PTX shared address, which must be a multiple of their count. */
void *shared_at(unsigned offset, size_t bytes);

/* The two ends of an asynchronous write. Between them nobody may touch the bytes. */
void shared_reserve(const void *address, size_t bytes, unsigned thread);
void shared_deliver(void *address, const void *data, size_t bytes, unsigned thread);
