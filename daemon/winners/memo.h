/* The cards that /best has drawn. One is drawn again when its winners, a peak or a kernel have
 * changed, and within a second of a library's change. When they fill their room, some make way. Any
 * thread may use it. */
#ifndef HONE_MEMO_H
#define HONE_MEMO_H

#include "daemon/metrics.h"
#include "daemon/winners/card.h"

/* All that a card depends on, beside its key. */
struct stamp {
    uint64_t revision, edition, libraries;
};

/* What a card was drawn from. */
struct receipt {
    int64_t key_id; /* of its winners in the store */
    struct stamp stamp;
};

struct recital {
    enum match match;
    char *text; /* the reply of /best, which the caller frees; NULL with MATCH_NONE */
};

struct memo *memo_create(struct error *error);
void memo_free(struct memo *memo);

bool memo_answer(struct memo *memo, const struct node *node, const struct lookup *lookup,
                 struct recital *recital, struct error *error);

/* It must be taken before the store is read. */
struct stamp memo_stamp(struct memo *memo, const struct node *node);

/* Whether its card would be drawn the same now. */
bool receipt_holds(const struct receipt *receipt, const struct node *node, const struct stamp *now);

#endif
