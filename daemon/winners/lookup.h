/* Finding the winner for a subject, and telling whether it still holds. */
#ifndef HONE_LOOKUP_H
#define HONE_LOOKUP_H

#include "daemon/node.h"
#include "daemon/store/winner_store.h"

struct lookup {
    struct subject subject;
    const struct kernel *kernel; /* NULL for any */
    bool libraries;
    bool exact;
};

struct answer {
    const struct winner *winner; /* NULL if there is nothing to offer */
    struct problem tuned_for;
};

/* The answer lives in the arena, which must be empty. A neighbour's winner is offered only if it is
 * legal for the shape asked. */
bool lookup_answer(const struct node *node, const struct lookup *lookup, struct arena *arena,
                   struct answer *answer, struct error *error);

/* The first of a shape's winners that passes the lookup's filters; NULL if none does. */
bool lookup_winner_at(const struct node *node, const struct lookup *lookup,
                      const struct problem *shape, struct arena *arena,
                      const struct winner **winner, struct error *error);

typedef bool lookup_taker(void *context, const struct tuned_shape *shape, bool *is_taken,
                          struct error *error);

/* Offers the tuned shapes that could answer the lookup, the nearest first, until one is taken. */
bool lookup_walk(const struct node *node, const struct lookup *lookup, lookup_taker *take,
                 void *context, struct error *error);

/* Whether a kernel's name and kind pass the lookup's filters. */
bool lookup_admits(const struct lookup *lookup, const char *kernel, bool library);

/* False unless this node has the key's op and its model of device. Devices that are alike count as
 * the first of them. */
bool winner_key_subject(const struct node *node, const struct winner_key *key,
                        struct subject *subject);

/* The winner as a candidate, whose kernel is NULL if that is gone or cannot run. Returns what has
 * changed since it was measured, or NULL if nothing has. */
const char *winner_examine(const struct node *node, const struct subject *subject,
                           const struct winner *winner, struct candidate *candidate);

#endif
