/* Reading the upstream's new winners into the store. */
#pragma once

#include "daemon/core/node.h"
#include "daemon/upstream/link.h"

/* Merges all that has changed there since the last time, for the models of this node's devices.
 * Adds to `learned` the winners that were added or replaced. If it fails, what it has merged stays,
 * and the next call goes on from there. */
bool learn_changes(const struct node *node, struct link *link, atomic_ulong *learned,
                   struct error *error);
