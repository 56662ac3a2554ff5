/* Counts the subjects that were asked for and had no exact winner. The table has a fixed size: when
 * it is full, a new subject replaces one that is seldom asked for. A subject is kept as the request
 * that would tune it, which stays valid when the catalog changes. Any thread may use it. */
#pragma once

#include "daemon/core/json_forms.h"
#include "daemon/store/miss_store.h"

enum { MAX_MISSES = 1024 };

struct misses;

/* Starts from those that were stored. */
struct misses *misses_create(struct store *store, struct error *error);
void misses_free(struct misses *misses);

/* Counts one miss. If memory runs out, the miss is not counted. */
void misses_note(struct misses *misses, const struct subject *subject,
                 const struct devices *devices);

/* Copies the misses to the arena, the commonest first. Returns NULL if memory runs out. */
struct miss *misses_list(struct misses *misses, struct arena *arena, size_t *count,
                         struct error *error);

/* Stores the misses, if there has been one since they were last stored. A look-up thus never waits
 * for the disk. After a failure, the next call tries again. */
void misses_save(struct misses *misses, struct store *store);
