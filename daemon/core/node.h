/* What the daemon has to work with on this machine. A node never changes, so any thread may read
 * it. When the kernels change there is a new edition of it, which shares all but the catalog;
 * requests and jobs hold the edition that they began with. */
#pragma once

#include "daemon/core/settings.h"
#include "tuner/catalog/catalog.h"
#include "tuner/device/device.h"

struct node {
    const struct settings *settings;
    const char *state; /* absolute */
    const char *token;
    const struct host *host;
    struct devices *devices; /* fixed once the scheduler has started */
    struct store *store;
    struct winner_index *index;
    struct metrics *metrics;
    struct catalog_manager *catalog_manager;
    struct catalog *catalog;
    uint64_t edition;
    struct node_shared *node_shared;
    size_t holders;
};

/* The first edition. Fails if another daemon has the state folder. The settings must outlive it. */
struct node *node_open(const struct settings *settings, struct error *error);

/* Takes the first edition, once all holds have been released. */
void node_close(struct node *node);

/* Holds the newest edition, given any; or holds this very one once more. */
const struct node *node_hold_newest(const struct node *node);
const struct node *node_hold(const struct node *node);
void node_release(const struct node *node); /* may be NULL */

/* Makes a new edition. Takes the catalog over, also on failure. Calls must not overlap. */
bool node_replace_catalog(const struct node *node, struct catalog *catalog, struct error *error);

/* The path of one of hone's own files, such as "share/hone/web", from that of this program. */
bool node_own_path(char *path, const char *below_prefix, struct error *error);

/* Fails if the build cache is on a noexec mount. Winners can still be served, imported and
 * exported. */
bool node_can_run_kernels(const struct node *node, struct error *error);

/* Fails if the state folder's disk has too little room for another job. */
bool node_has_disk_space(const struct node *node, struct error *error);
