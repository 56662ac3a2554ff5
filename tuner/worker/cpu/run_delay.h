/* Tells whether another process took a core from the worker, by the time that the scheduler says
 * each thread spent ready to run and not running. */
#pragma once

#include <stddef.h>

enum { MAX_WATCHED_THREADS = 1024 };

struct run_delay {
    struct {
        long id;
        double waited_s;
    } threads[MAX_WATCHED_THREADS];
    size_t count; /* 0 on a kernel that keeps no such figures */
};

void run_delay_read(struct run_delay *delay);

/* Returns the longest that any one thread has waited since `before` was read. */
double run_delay_since_s(const struct run_delay *before);
