/* The subjects that were asked for and had no exact winner, with how often. It has a fixed size:
 * when it is full, a newcomer takes the place of one that is seldom asked for. Any thread may use
 * it. A subject is kept as the request that would tune it, which outlasts a change of kernels. */
#pragma once

#include "daemon/core/json_forms.h"

enum { MAX_MISSES = 1024 };

struct miss {
    const char *request; /* JSON */
    int64_t count;
};

struct misses;

struct misses *misses_create(struct error *error);
void misses_free(struct misses *misses);

/* If memory runs out, it goes uncounted. */
void misses_note(struct misses *misses, const struct subject *subject,
                 const struct devices *devices);

/* Copies them to the arena, the commonest first. */
struct miss *misses_list(struct misses *misses, struct arena *arena, size_t *count,
                         struct error *error);
