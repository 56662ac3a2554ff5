#include "daemon/core/node.h"

#include <stdlib.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "tuner/base/file.h"

const struct catalog *node_hold_catalog(const struct node *node)
{
    pthread_mutex_lock(&node->catalog_slot->lock);
    const struct catalog *catalog = catalog_hold(node->catalog_slot->newest);
    pthread_mutex_unlock(&node->catalog_slot->lock);
    return catalog;
}

void node_set_catalog(const struct node *node, const struct catalog *catalog)
{
    pthread_mutex_lock(&node->catalog_slot->lock);
    const struct catalog *former = node->catalog_slot->newest;
    node->catalog_slot->newest = catalog;
    pthread_mutex_unlock(&node->catalog_slot->lock);
    catalog_free(former);
}

bool node_own_path(char *path, const char *below_prefix, struct error *error)
{
    char prefix[PATH_MAX] = "";
    /* realpath would fail once an upgrade has replaced the program's file. */
    if (readlink("/proc/self/exe", prefix, sizeof prefix - 1) < 0)
        return fail_errno(error, "cannot find where honed is installed");
    for (int level = 0; level < 2 && strrchr(prefix, '/'); level++)
        *strrchr(prefix, '/') = '\0';
    return path_join(path, prefix, below_prefix, error);
}

bool node_can_run_kernels(const struct node *node, struct error *error)
{
    const char *folder = node->host->builder.cache->folder;
    struct statvfs mount;
    return statvfs(folder, &mount) != 0 || !(mount.f_flag & ST_NOEXEC) ||
           fail(error, ERROR_UNAVAILABLE, NULL,
                "kernels cannot be loaded from %s, as its file system is mounted noexec: give "
                "--state a folder on another",
                folder);
}

bool node_has_disk_space(const struct node *node, struct error *error)
{
    struct statvfs disk;
    if (statvfs(node->state, &disk) != 0)
        return fail_errno(error, "cannot examine the disk that holds %s", node->state);
    double free_bytes = (double)disk.f_bavail * (double)disk.f_frsize;
    double least_bytes = (double)node->settings->min_free_disk_bytes;
    return free_bytes >= least_bytes ||
           fail(error, ERROR_DISK_FULL, NULL,
                "the disk that holds %s has %s free, and a new job needs %s (min-free-disk-bytes)",
                node->state, text_bytes(free_bytes).text, text_bytes(least_bytes).text);
}
