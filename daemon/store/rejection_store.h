/* The candidates that failed on a problem. Unlike trials, these rows are never pruned. A key's
 * conditions play no part: what is wrong with a hot cache is wrong with a cold one. */
#pragma once

#include "daemon/store/winner_store.h"

struct rejection {
    const char *kernel, *source;
    uint64_t candidate;
    const char *built_with;
    const char *status, *message;
};

/* A row that says "wrong" is replaced only by one that was built with something else. */
bool store_put_rejection(struct store *store, const struct winner_key *key,
                         const struct rejection *rejection, struct error *error);

/* For a candidate that has just passed. If it was wrong before, though built with the same, copies
 * that message. Otherwise removes its row, if it has one, and leaves `message` empty. */
bool store_review_rejection(struct store *store, const struct winner_key *key,
                            const struct rejection *rejection, char *message, size_t size,
                            struct error *error);

/* Is given the kernel, the source and the candidate, with the rows of one source together. */
typedef bool rejection_visitor(void *context, const struct rejection *rejection,
                               struct error *error);
bool store_rejections_at(struct store *store, const struct winner_key *key,
                         rejection_visitor *visit, void *context, struct error *error);

/* Visits the keys that differ from `like` only in shape, and on which the candidate failed. */
typedef bool key_visitor(void *context, const struct winner_key *key, struct error *error);
bool store_rejected_keys(struct store *store, const struct winner_key *like,
                         const struct rejection *rejection, key_visitor *visit, void *context,
                         struct error *error);
