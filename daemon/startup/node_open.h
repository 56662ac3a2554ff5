/* Opens what the daemon's parts share: the state folder, the database, the devices, the first
 * catalog and the index of winners. */
#pragma once

#include "daemon/core/node.h"

/* Fails if another daemon has the state folder. The settings must outlive the node. */
struct node *node_open(const struct settings *settings, struct error *error);

/* Every thread that uses the node must have ended. It may be NULL. */
void node_close(struct node *node);
