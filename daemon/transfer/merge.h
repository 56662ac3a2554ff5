/* Merging two rankings of one key. Times from different nodes cannot be compared, so no time is
 * looked at. A ranking stands or falls whole, by its winner: a fresh one beats a stale one, then
 * one measured here beats one from elsewhere, then the newer wins. Kernels that only the losing
 * ranking has are kept, behind the others.
 *
 * That is a total order of rankings, their precedence, and each kernel's entry is the one from the
 * first ranking that has it. An entry left from a losing ranking keeps that ranking's precedence.
 * So the result does not depend on the order of merging, nor on how often a ranking comes. */
#ifndef HONE_MERGE_H
#define HONE_MERGE_H

#include "daemon/node.h"
#include "daemon/store/winner_store.h"

struct merge {
    bool changed;       /* the stored ranking must be written back */
    const char *reason; /* if it has a new winner, why; else NULL */
};

/* Whether this node has the key's op and its model of device. */
bool merge_applies(const struct node *node, const struct winner_key *key);

/* Relinks the entries of both into `stored`, which may have had none. `here` is this node's id. */
bool merge_rankings(const struct node *node, const char *here, struct ranking *stored,
                    const struct ranking *offered, struct merge *merge, struct error *error);

#endif
