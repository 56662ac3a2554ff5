/* The replies of /best. Reading a winner from the store and printing it takes several times as long
 * as selecting it, so each tuned shape's part of the reply is kept as text, in a memory_cache. It
 * is printed again when its winners, a peak or the catalog have changed, and within a second of a
 * change to a library or a header. Any thread may use the cache. */
#pragma once

#include "daemon/core/metrics.h"
#include "daemon/winners/lookup.h"

struct best_cache *best_cache_create(struct error *error);
void best_cache_free(struct best_cache *cache);

/* Selects with winner_index_select, and gives the JSON reply, which the caller frees. If there is
 * nothing to offer, it succeeds with no text and MATCH_NONE. */
bool best_cache_answer(struct best_cache *cache, const struct node *node,
                       const struct lookup *lookup, char **text, enum match *match,
                       struct error *error);

/* The fields of a winner that /best and /best/history both have. The caller deletes the object. */
cJSON *wire_winner(const struct winner *winner, const struct problem *problem);
