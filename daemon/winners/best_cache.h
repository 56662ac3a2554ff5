/* The cards that /best has drawn. One is drawn again when its winners, a peak or a kernel have
 * changed, and within a second of a library's change. When they fill their room, some make way. Any
 * thread may use it. */
#pragma once

#include "daemon/core/metrics.h"
#include "daemon/winners/best_reply.h"

struct best_result {
    enum match match;
    char *text; /* the reply of /best, which the caller frees; NULL with MATCH_NONE */
};

struct best_cache *best_cache_create(struct error *error);
void best_cache_free(struct best_cache *best_cache);

bool best_cache_answer(struct best_cache *best_cache, const struct node *node,
                       const struct lookup *lookup, struct best_result *best_result,
                       struct error *error);
