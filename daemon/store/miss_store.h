/* The stored copy of the list of misses. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "daemon/store/store.h"

struct miss {
    const char *request; /* JSON */
    int64_t count;
};

bool store_replace_misses(struct store *store, const struct miss *misses, size_t count,
                          struct error *error);

/* The miss lasts until `visit` returns. */
bool store_each_miss(struct store *store, void (*visit)(void *context, const struct miss *miss),
                     void *context, struct error *error);
