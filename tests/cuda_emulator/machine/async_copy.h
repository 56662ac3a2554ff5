/* cp.async. A copy arrives as late as the rules allow: when its thread waits for it. */
#pragma once

#include <stddef.h>

void async_copy_begin_block(unsigned thread_count);

/* Reads `source_bytes`, and makes up `bytes` with zeros. */
void async_copy_start(unsigned shared_offset, const void *source, size_t bytes,
                      size_t source_bytes);
void async_copy_commit(void);

/* For all the running thread's committed groups but the newest `groups_left`. */
void async_copy_wait(size_t groups_left);
