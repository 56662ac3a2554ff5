/* Finding the winner for a subject, and telling whether it still holds. */
#pragma once

#include "daemon/core/node.h"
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

/* One of the stored winners. */
struct selection {
    int64_t key_id; /* 0 if there is nothing to offer */
    struct problem tuned_for;
    uint64_t candidate; /* its candidate_id */
};

/* Reads what was selected into the arena. It is NULL if the winner has just been replaced, and the
 * caller then selects again, at most this many times. */
enum { MAX_SELECTIONS = 16 };
bool lookup_read(const struct node *node, const struct lookup *lookup,
                 const struct selection *selection, struct arena *arena,
                 const struct winner **winner, struct error *error);

/* Reads what winner_index_select chooses. The answer lives in the arena. */
bool lookup_answer(const struct node *node, const struct lookup *lookup, struct arena *arena,
                   struct answer *answer, struct error *error);

/* Whether a kernel's name and kind pass the lookup's filters. */
bool lookup_admits(const struct lookup *lookup, const char *kernel, bool library);

/* False unless this node has the key's op and its model of device. Devices that are alike count as
 * the first of them. */
bool winner_key_subject(const struct node *node, const struct catalog *catalog,
                        const struct winner_key *key, struct subject *subject);

/* NULL if it is no longer installed. */
const struct kernel *winner_kernel(const struct subject *subject, const struct winner *winner);

/* The winner as a candidate, whose kernel is NULL if that is gone or cannot run. Returns what has
 * changed since it was measured, or NULL if nothing has. */
const char *winner_examine(const struct subject *subject, const struct winner *winner,
                           struct candidate *candidate);
