/* Makes the node's catalog from the built-in folder, the operator's folders and the uploads. Any
 * thread may call these functions. Each gives the node a new catalog, or fails and leaves it the
 * one that it had. */
#pragma once

#include "daemon/core/node.h"

/* Reads the folders, at the start or again later. Files that do not load are logged. */
bool catalog_manager_load(const struct node *node, struct error *error);

/* Adds or replaces an upload, which must load and compile. This takes as long as a compiler does,
 * or until `stop` is set. */
bool catalog_manager_put(const struct node *node, const struct upload *upload,
                         const atomic_bool *stop, bool *replaced, struct error *error);

/* Deletes an upload, also one that no longer loads. */
bool catalog_manager_delete(const struct node *node, enum entry_kind kind, const char *name,
                            struct error *error);
