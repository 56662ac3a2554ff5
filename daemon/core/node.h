/* The things that all parts of the daemon share. There is one node, and any thread may use it. Its
 * pointers never change; daemon/startup/node_open.h makes and frees what they point to.
 *
 * The catalog does change, on an upload or a reload, so it is counted. A request or a job holds the
 * catalog that it began with, and whatever has an op finds that op's catalog in `op->catalog`. */
#pragma once

#include <pthread.h>

#include "daemon/core/settings.h"
#include "tuner/catalog/catalog.h"
#include "tuner/device/device.h"

struct catalog_slot {
    pthread_mutex_t change_lock; /* It is held from reading the folders until `newest` is set. */
    pthread_mutex_t lock;        /* It guards `newest`, and is held only for a moment. */
    const struct catalog *newest;
};

struct node {
    const struct settings *settings;
    const char *state;   /* This is the real path of the state folder. */
    const char *uploads; /* This is the folder in it that has the uploaded ops and kernels. */
    const char *token;
    const struct host *host;
    struct devices *devices; /* They are fixed once the scheduler has started. */
    struct store *store;
    struct winner_index *index;
    struct metrics *metrics;
    struct catalog_slot *catalog_slot;
};

/* Returns the newest catalog. The caller gives it back with catalog_free. */
const struct catalog *node_hold_catalog(const struct node *node);

/* Makes this the newest catalog, and takes over the caller's hold on it. */
void node_set_catalog(const struct node *node, const struct catalog *catalog);

/* Finds one of hone's own files, such as "share/hone/web", from the path of this program. */
bool node_own_path(char *path, const char *below_prefix, struct error *error);

/* Fails if the build cache is on a noexec mount. Winners can still be served, imported and
 * exported. */
bool node_can_run_kernels(const struct node *node, struct error *error);

/* Fails if the state folder's disk has too little room for another job. */
bool node_has_disk_space(const struct node *node, struct error *error);
