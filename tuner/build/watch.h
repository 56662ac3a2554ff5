/* A set of the files and folders that a cached result was worked out from, with their stamps
 * (inputs.h) at the time. The watch holds for as long as none of them changes, appears or goes. A
 * zeroed watch is empty. It has no lock of its own. */
#pragma once

#include "tuner/base/arena.h"

struct watch {
    struct watched *newest;
    void *by_path; /* This is a tree for tsearch. */
    struct arena arena;
    bool lacked_memory; /* If so, it does not hold. */
};

/* Call this before the file is read. Returns false if the path was there already, or memory ran
 * out. */
bool watch_add(struct watch *watch, const char *path);

/* Whether nothing has changed. It costs a stat of each path. */
bool watch_holds(const struct watch *watch);

void watch_free(struct watch *watch);
