/* The cards that /best has drawn. One is drawn again when its winners, a peak or a kernel have
 * changed, and within a second of a library's change. When they fill their room, some make way. Any
 * thread may use it. */
#pragma once

#include "daemon/core/metrics.h"
#include "daemon/winners/best_reply.h"

struct recital {
    enum match match;
    char *text; /* the reply of /best, which the caller frees; NULL with MATCH_NONE */
};

struct memo *memo_create(struct error *error);
void memo_free(struct memo *memo);

bool memo_answer(struct memo *memo, const struct node *node, const struct lookup *lookup,
                 struct recital *recital, struct error *error);
