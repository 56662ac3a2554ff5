#include "daemon/shelf/shelf.h"

#include <pthread.h>
#include <stdlib.h>

#include "daemon/log.h"

struct shelf {
    pthread_mutex_t lock; /* from reading the folders until the edition is made */
    char built_in[PATH_MAX];
};

struct shelf *shelf_open(const struct node *node, struct error *error)
{
    (void)node;
    struct shelf *shelf = allocated(calloc(1, sizeof *shelf), error);
    if (shelf && node_own_path(shelf->built_in, "share/hone/kernels", error)) {
        pthread_mutex_init(&shelf->lock, NULL);
        return shelf;
    }
    free(shelf);
    return NULL;
}

void shelf_close(struct shelf *shelf)
{
    free(shelf);
}

struct catalog *shelf_load(const struct node *node, struct error *error)
{
    const char *folders[MAX_LISTED + 2] = {node->shelf->built_in};
    memcpy(folders + 1, node->settings->kernels.items, sizeof node->settings->kernels.items);
    struct catalog *catalog = catalog_load(folders, error);
    for (size_t i = 0; catalog && i < catalog->fault_count; i++)
        log_line("not loaded: %s", catalog->faults[i]);
    return catalog;
}

bool shelf_reload(const struct node *node, struct error *error)
{
    pthread_mutex_lock(&node->shelf->lock);
    struct catalog *catalog = shelf_load(node, error);
    bool ok = catalog && node_replace_catalog(node, catalog, error);
    pthread_mutex_unlock(&node->shelf->lock);
    return ok;
}
