/* A look-up asks for the stored winner of a subject: a problem on a device, under some conditions.
 * This finds that winner, and tells whether it is stale. Any thread may use these functions. Those
 * that take an error fail only if the store or memory does. */
#pragma once

#include "daemon/core/node.h"
#include "daemon/store/winner_store.h"

struct lookup {
    struct subject subject;
    const struct kernel *kernel; /* NULL for any */
    bool libraries;
    bool exact;
    bool is_for_built_in; /* Kernels from folders and uploads are left out. /best never sets it. */
    /* A quick look-up starts no probe, and fails with ERROR_BUSY if it would need one. */
    bool is_quick;
};

/* The stored winner that answers a look-up. */
struct selected_winner {
    int64_t key_id;           /* of its ranking in the store; 0 if there is nothing to offer */
    struct problem tuned_for; /* the shape on which it was timed */
    struct problem span;      /* whose selector chose it; its op is NULL if none did */
    char kernel[NAME_SIZE];
    uint64_t candidate;          /* its candidate_id */
    const struct winner *winner; /* NULL until it has been read from the store */
};

/* Selects with winner_index_select, and reads the winner into the arena. It is NULL if there is
 * nothing to offer, which is no failure. */
bool lookup_answer(const struct node *node, const struct lookup *lookup, struct arena *arena,
                   struct selected_winner *selected, struct error *error);

/* Whether the shape asked is one that a selected winner is meant for: its own, or one of its span.
 */
bool selected_winner_covers(const struct selected_winner *selected, const struct problem *asked);

/* Whether a kernel's name and kind pass the lookup's filters. */
bool lookup_admits(const struct lookup *lookup, const char *kernel, bool library);

/* Turns a stored key into a subject. Returns false if this node lacks the key's model of device, or
 * the catalog its op. Devices that are alike count as the first of them. */
bool winner_key_subject(const struct node *node, const struct catalog *catalog,
                        const struct winner_key *key, struct subject *subject);

/* A kernel's provenance needs a probe the first time, and after a file has changed: the compiler
 * finds its headers, and a worker loads its libraries. That may take seconds, so it is never done
 * on an HTTP thread or under the index's lock. `kernel` may be NULL, which needs none. */
bool kernel_needs_probe(const struct device *device, const struct kernel *kernel);

/* Fails with ERROR_BUSY if `is_quick` is set and the kernel needs a probe. The error's field is
 * then the kernel's name. */
bool kernel_may_be_examined(const struct device *device, const struct kernel *kernel, bool is_quick,
                            struct error *error);

/* Returns NULL if the winner's kernel is no longer installed. */
const struct kernel *winner_kernel(const struct subject *subject, const struct winner *winner);

/* Returns why the winner is stale, or NULL if nothing has changed since it was measured. It also
 * gives the winner as a candidate, whose kernel is NULL if that is gone or cannot run. */
const char *winner_examine(const struct subject *subject, const struct winner *winner,
                           struct candidate *candidate);
