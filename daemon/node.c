#include "daemon/node.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "daemon/log.h"
#include "daemon/store/store.h"
#include "tuner/base/file.h"

static bool claim_state(struct node *node, struct error *error)
{
    const char *folder = node->settings->state;
    if (!folder_make(folder, error))
        return false;
    if (!realpath(folder, node->state) ||
        (node->lock_fd = open(node->state, O_RDONLY | O_DIRECTORY | O_CLOEXEC)) < 0)
        return fail_errno(error, "cannot open the state folder %s", folder);
    return flock(node->lock_fd, LOCK_EX | LOCK_NB) == 0 ||
           fail(error, ERROR_BUSY, NULL,
                "another honed is using the state folder %s: stop it, or give another --state",
                node->state);
}

/* The path of one of our own files, from that of this program, which is in PREFIX/bin. */
static bool find_own(char *path, const char *below_prefix, struct error *error)
{
    char prefix[PATH_MAX];
    if (!realpath("/proc/self/exe", prefix))
        return fail_errno(error, "cannot find where honed is installed");
    for (int level = 0; level < 2 && strrchr(prefix, '/'); level++)
        *strrchr(prefix, '/') = '\0';
    return path_join(path, prefix, below_prefix, error);
}

static bool load_catalog(struct node *node, struct error *error)
{
    char built_in[PATH_MAX];
    const char *folders[MAX_LISTED + 2] = {built_in};
    memcpy(folders + 1, node->settings->kernels.items, sizeof node->settings->kernels.items);
    if (!find_own(built_in, "share/hone/kernels", error) ||
        !(node->catalog = catalog_load(folders, error)))
        return false;
    for (size_t i = 0; i < node->catalog->fault_count; i++)
        log_line("not loaded: %s", node->catalog->faults[i]);
    return true;
}

static bool set_up_host(struct node *node, struct error *error)
{
    struct host *host = &node->host;
    struct builder *builder = &host->builder;
    gate_init(host->gate = &node->gate);
    builder->timeout_s = (double)node->settings->compile_timeout_s;
    builder->memory_bytes = (size_t)node->settings->compile_memory_bytes;
    if (!text_format(builder->folder, sizeof builder->folder, "%s/cache", node->state))
        return fail(error, ERROR_LIMIT, NULL, "the path of the state folder is too long");
    if (!compiler_probe(&host->compiler, node->settings->cc, error))
        return fail_at(error, "kernels are built with GCC; install it, or name it with --cc");
    if (!find_own(host->worker_program, "libexec/hone/hone-worker", error) ||
        !find_own(host->cuda_program, "libexec/hone/hone-cuda", error) ||
        !builder_open(builder, error) || !devices_find(&node->devices, host, error))
        return false;
    builder->parallel = (size_t)node->devices.items[0].facts.of[FACT_CORES];
    return true;
}

struct node *node_open(const struct settings *settings, struct error *error)
{
    struct node *node = allocated(calloc(1, sizeof *node), error);
    if (!node)
        return NULL;
    node->settings = settings;
    char database[PATH_MAX];
    if (claim_state(node, error) && path_join(database, node->state, "hone.db", error) &&
        (node->store = store_open(database, error)) && load_catalog(node, error) &&
        set_up_host(node, error))
        return node;
    node_close(node);
    return NULL;
}

void node_close(struct node *node)
{
    if (!node)
        return;
    store_close(node->store);
    devices_free(&node->devices);
    catalog_free(node->catalog);
    if (node->lock_fd > 0)
        close(node->lock_fd);
    free(node);
}

bool node_has_disk_space(const struct node *node, struct error *error)
{
    struct statvfs disk;
    if (fstatvfs(node->lock_fd, &disk) != 0)
        return fail_errno(error, "cannot examine the disk that holds %s", node->state);
    double free_bytes = (double)disk.f_bavail * (double)disk.f_frsize;
    double least_bytes = (double)node->settings->min_free_disk_bytes;
    return free_bytes >= least_bytes ||
           fail(error, ERROR_DISK_FULL, NULL,
                "the disk that holds %s has %s free, and a new job needs %s (min-free-disk-bytes)",
                node->state, text_bytes(free_bytes).text, text_bytes(least_bytes).text);
}
