/* Where the catalog comes from: the built-in folder and the operator's. Any thread may use it. */
#ifndef HONE_SHELF_H
#define HONE_SHELF_H

#include "daemon/node.h"

/* These two are called while the node is being opened, before it has a catalog or devices. */
struct shelf *shelf_open(const struct node *node, struct error *error);
struct catalog *shelf_load(const struct node *node, struct error *error);
void shelf_close(struct shelf *shelf);

/* Reads the folders again, and gives the node a new edition. On failure the old one stays. */
bool shelf_reload(const struct node *node, struct error *error);

#endif
