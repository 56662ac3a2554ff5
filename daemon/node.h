/* What the daemon has to work with on this machine. It is set up before any other thread starts,
 * and only the store and the gate change afterwards. */
#ifndef HONE_NODE_H
#define HONE_NODE_H

#include "daemon/settings.h"
#include "tuner/catalog/catalog.h"
#include "tuner/device/device.h"

struct node {
    const struct settings *settings;
    char state[PATH_MAX]; /* absolute */
    int lock_fd;
    struct gate gate;
    struct host host;
    struct devices devices;
    struct catalog *catalog;
    struct store *store;
};

/* Fails if another daemon has the state folder. The settings must outlive the node. */
struct node *node_open(const struct settings *settings, struct error *error);
void node_close(struct node *node);

/* Fails if the state folder's disk has too little room for another job. */
bool node_has_disk_space(const struct node *node, struct error *error);

#endif
