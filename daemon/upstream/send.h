/* Sending the upstream the winners that it has not seen. The store remembers which those are. */
#pragma once

#include "daemon/core/node.h"
#include "daemon/upstream/link.h"

/* Adds to `sent` those that the upstream has taken. One that it refuses makes this fail, but holds
 * up no other, and is offered again by the next call. */
bool send_changes(const struct node *node, struct link *link, atomic_ulong *sent,
                  struct error *error);
