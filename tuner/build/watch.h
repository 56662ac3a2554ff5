/* Files and folders that something was worked out from, with their stamps at the time. It holds for
 * as long as none of them changes, appears or goes. A zeroed one is empty. */
#pragma once

#include "tuner/base/arena.h"

struct watch {
    struct watched *newest;
    void *by_path; /* a tree, for tsearch */
    struct arena arena;
    bool lacked_memory; /* If so, it does not hold. */
};

/* Call it before the file is read. False if the path was there already. */
bool watch_add(struct watch *watch, const char *path);

/* Costs a stat of each path. */
bool watch_holds(const struct watch *watch);

void watch_free(struct watch *watch);
