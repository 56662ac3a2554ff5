/* The replies that /best has given, by their query. They are all forgotten when a winner, a peak
 * or a kernel changes, within a second of a library's change, and when they fill their room. Any
 * thread may use it. */
#ifndef HONE_MEMO_H
#define HONE_MEMO_H

#include "daemon/metrics.h"
#include "daemon/node.h"

/* All that replies depend on, beside their query. */
struct memo_stamp {
    uint64_t revision, edition, libraries;
};

struct remark {
    enum match match;
    const char *text;   /* the reply's body, or with MATCH_NONE the error's message */
    const char *missed; /* the request that would tune it; "" with MATCH_EXACT */
};

struct memo *memo_create(struct error *error);
void memo_free(struct memo *memo);

/* It must be taken before the store is read. */
struct memo_stamp memo_stamp(struct memo *memo, const struct node *node);

/* If it has a remark for this query, it shows it to `use`, for the length of that call. */
bool memo_recall(struct memo *memo, const struct memo_stamp *stamp, const cJSON *query,
                 void (*use)(void *context, const struct remark *remark), void *context);

/* Copies it, unless memory runs out or the query is unusually long. */
void memo_keep(struct memo *memo, const struct memo_stamp *stamp, const cJSON *query,
               const struct remark *remark);

#endif
