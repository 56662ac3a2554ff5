/* Where the catalog comes from: the built-in folder, the operator's, and the uploads in the state
 * folder. Any thread may use it. */
#pragma once

#include "daemon/core/node.h"

/* These two are called while the node is being opened, the second once it has its host. */
struct catalog_manager *catalog_manager_open(const struct node *node, struct error *error);
struct catalog *catalog_manager_load(const struct node *node, struct error *error);
void catalog_manager_close(struct catalog_manager *catalog_manager);

/* Reads the folders again, and gives the node a new edition. On failure the old one stays. */
bool catalog_manager_reload(const struct node *node, struct error *error);

/* Adds or replaces an upload, and gives the node a new edition. It must load and compile, else
 * nothing changes. This can take as long as a compiler does, or until `stop` is set. */
bool catalog_manager_put(const struct node *node, const struct upload *upload,
                         const atomic_bool *stop, bool *replaced, struct error *error);

/* Takes an upload away, also one that no longer loads. */
bool catalog_manager_delete(const struct node *node, enum entry_kind kind, const char *name,
                            struct error *error);

/* The text of an upload. The caller frees it. */
char *catalog_manager_text(const struct node *node, enum entry_kind kind, const char *name,
                           struct error *error);
