/* The order in which winners changed, and how far this node and its upstream have told each other.
 * Every write of a ranking gives its key a new serial, above all others. */
#pragma once

#include "daemon/store/winner_store.h"

/* Some rankings, in the order of their last change. */
struct change_page {
    int64_t after, until; /* of the serials; `after` is left out */
    int64_t most;
    ranking_visitor *visit;
    void *context;
    int64_t count;   /* the rankings that were visited */
    int64_t through; /* the next page comes after this; `until` if there is none */
};

bool store_latest_serial(struct store *store, int64_t *serial, struct error *error);

/* `devices` is a JSON list of identities, or NULL for all. The work is bounded, so a page may be
 * empty and not be the last. */
bool store_changes(struct store *store, const char *devices, struct change_page *page,
                   struct error *error);

/* Also visits the rankings that have become empty, and goes on to the latest change, whatever the
 * page's `until`. The page is the last unless it is full. */
bool store_changes_with_withdrawals(struct store *store, struct change_page *page,
                                    struct error *error);

/* These visit or count the rankings that the upstream has not seen. */
bool store_unsent(struct store *store, struct change_page *page, struct error *error);
bool store_count_unsent(struct store *store, int64_t *count, struct error *error);

/* Does nothing if the bookmark has come to name another upstream meanwhile. */
bool store_mark_sent(struct store *store, const struct change_page *page, const char *upstream,
                     struct error *error);

/* Puts a page of one ranking behind all others. */
bool store_postpone(struct store *store, const struct change_page *page, struct error *error);

/* How far this node has read the upstream's changes. */
struct bookmark {
    char upstream[ORIGIN_SIZE]; /* its node id; empty if none has ever answered */
    int64_t serial;
};

/* The serial is 0 unless the bookmark was set for the same `freshness_hash`, which may be NULL.
 * That is a hash of all that decides which winners are fresh here: devices, sources and compilers.
 */
bool store_bookmark(struct store *store, const char *freshness_hash, struct bookmark *bookmark,
                    struct error *error);

/* One page of the upstream's changes, and the bookmark that follows it. */
struct learned_page {
    struct bookmark bookmark;
    const char *freshness_hash;
    bool has_lost_winners; /* the upstream has none of what was sent so far */
    bool (*merge)(struct connection *writer, void *context, struct error *error);
    void *context;
};

/* Merges and moves the bookmark, in one transaction. What it writes does not count as unsent. */
bool store_learn(struct store *store, struct learned_page *learned_page, struct error *error);
