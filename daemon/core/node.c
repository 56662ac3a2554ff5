#include "daemon/core/node.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "daemon/catalog/catalog_manager.h"
#include "daemon/core/device_selection.h"
#include "daemon/core/log.h"
#include "daemon/core/metrics.h"
#include "daemon/core/state.h"
#include "daemon/core/token.h"
#include "daemon/store/device_store.h"
#include "daemon/store/store.h"
#include "daemon/transfer/transfer.h"
#include "daemon/winners/winner_index.h"
#include "tuner/base/file.h"
#include "tuner/device/dependencies.h"

/* What the editions share. */
struct node_shared {
    char state[PATH_MAX];
    char token[TOKEN_SIZE];
    int lock_fd;
    struct cpu_lock cpu_lock;
    struct cache cache;
    struct host host;
    struct devices devices;
    struct node first;
    pthread_mutex_t lock; /* of `newest`, and of every edition's holders */
    struct node *newest;
};

bool node_own_path(char *path, const char *below_prefix, struct error *error)
{
    char prefix[PATH_MAX];
    if (!realpath("/proc/self/exe", prefix))
        return fail_errno(error, "cannot find where honed is installed");
    for (int level = 0; level < 2 && strrchr(prefix, '/'); level++)
        *strrchr(prefix, '/') = '\0';
    return path_join(path, prefix, below_prefix, error);
}

static bool confine(struct host *host, const struct node *node, struct error *error)
{
    const struct settings *settings = node->settings;
    const char *readable[2 * MAX_LISTED + 1] = {0};
    const char *secrets[4] = {node->state, settings->tls_key};
    secrets[settings->tls_key ? 2 : 1] = settings->upstream_token_file;
    for (const char *const *path = settings->readable.items; *path; path++)
        if (access(*path, R_OK) != 0)
            return fail_errno(error, "readable: cannot read %s", *path);
    memcpy(readable, settings->readable.items, sizeof settings->readable.items);
    memcpy(readable + settings->readable.count, settings->kernels.items,
           sizeof settings->kernels.items);
    if (!settings->confine)
        error_set(&host->why_unconfined, ERROR_UNAVAILABLE, NULL, "the setting confine is off");
    else if (!host_confine(host, node->devices, readable, secrets, error))
        return false;
    if (!host->confined)
        log_line("warning: compilers and workers are not confined: %s",
                 host->why_unconfined.message);
    return true;
}

static bool set_up_host(const struct node *node, struct error *error)
{
    struct host *host = &node->node_shared->host;
    struct builder *builder = &host->builder;
    cpu_lock_init(host->cpu_lock = &node->node_shared->cpu_lock);
    builder->timeout_s = (double)node->settings->compile_timeout_s;
    builder->memory_bytes = (size_t)node->settings->compile_memory_bytes;
    builder->cache = &node->node_shared->cache;
    builder->confinement = &host->confinement;
    host->kernel_memory_bytes = (size_t)node->settings->kernel_memory_bytes;
    if (!process_is_supported(error))
        return false;
    if (!compiler_probe(&host->compiler, node->settings->cc, error))
        return fail_at(error, "kernels are built with GCC; install it, or name it with --cc");
    if (!node_own_path(host->worker_program, "libexec/hone/hone-worker", error) ||
        !node_own_path(host->cuda_program, "libexec/hone/hone-cuda", error) ||
        !cache_open(builder->cache, node->state, node->settings->max_cache_bytes, error) ||
        !(host->dependencies = dependency_cache_create(error)) ||
        !devices_find(node->devices, host, error))
        return false;
    device_selection_keep_gpus(&node->settings->gpus, node->devices);
    /* A full disk must not keep honed from starting. The next start tries again. */
    if (!store_adopt_former_names(node->store, &node->devices->items[0], error))
        log_line("warning: the winners of version 0.1 are not served yet: %s", error->message);
    builder->parallel = (size_t)node->devices->items[0].facts.of[FACT_CORES];
    return confine(host, node, error);
}

struct node *node_open(const struct settings *settings, struct error *error)
{
    struct node_shared *node_shared = allocated(calloc(1, sizeof *node_shared), error);
    if (!node_shared)
        return NULL;
    pthread_mutex_init(&node_shared->lock, NULL);
    struct node *node = node_shared->newest = &node_shared->first;
    /* One hold is the caller's, and the other is for being the newest. */
    *node = (struct node){.settings = settings,
                          .state = node_shared->state,
                          .token = node_shared->token,
                          .host = &node_shared->host,
                          .devices = &node_shared->devices,
                          .node_shared = node_shared,
                          .holders = 2};
    char database[PATH_MAX];
    if ((node_shared->lock_fd = state_claim(settings->state, node_shared->state, error)) >= 0 &&
        path_join(database, node->state, STATE_DATABASE, error) &&
        (node->store = store_open(database, error)) &&
        token_load(node->state, node_shared->token, error) &&
        (node->index = winner_index_create(error)) && (node->metrics = metrics_create(error)) &&
        (node->catalog_manager = catalog_manager_open(node, error)) && set_up_host(node, error) &&
        (node->catalog = catalog_manager_load(node, error)) && winner_index_load(node, error)) {
        transfer_resume_imports(node);
        return node;
    }
    node_close(node);
    return NULL;
}

void node_close(struct node *node)
{
    if (!node)
        return;
    struct node_shared *node_shared = node->node_shared;
    winner_index_free(node->index);
    node_release(node_shared->newest);
    store_close(node->store);
    metrics_free(node->metrics);
    catalog_manager_close(node->catalog_manager);
    devices_free(node->devices);
    dependency_cache_free(node_shared->host.dependencies);
    confinement_free(&node_shared->host.confinement);
    catalog_free(node->catalog);
    if (node_shared->lock_fd > 0)
        close(node_shared->lock_fd);
    free(node_shared);
}

/* NULL stands for the newest. */
static const struct node *hold(struct node_shared *node_shared, const struct node *node)
{
    pthread_mutex_lock(&node_shared->lock);
    struct node *held = node ? (struct node *)node : node_shared->newest;
    held->holders++;
    pthread_mutex_unlock(&node_shared->lock);
    return held;
}

const struct node *node_hold_newest(const struct node *node)
{
    return hold(node->node_shared, NULL);
}

const struct node *node_hold(const struct node *node)
{
    return hold(node->node_shared, node);
}

void node_release(const struct node *node)
{
    if (!node)
        return;
    struct node *held = (struct node *)node;
    struct node_shared *node_shared = node->node_shared;
    pthread_mutex_lock(&node_shared->lock);
    bool was_last = --held->holders == 0;
    pthread_mutex_unlock(&node_shared->lock);
    if (was_last && held != &node_shared->first) {
        catalog_free(held->catalog);
        free(held);
    }
}

bool node_replace_catalog(const struct node *node, struct catalog *catalog, struct error *error)
{
    struct node_shared *node_shared = node->node_shared;
    struct node *next = allocated(malloc(sizeof *next), error);
    if (!next) {
        catalog_free(catalog);
        return false;
    }
    pthread_mutex_lock(&node_shared->lock);
    const struct node *former = node_shared->newest;
    *next = *former;
    next->catalog = catalog;
    next->edition++;
    next->holders = 1;
    pthread_mutex_unlock(&node_shared->lock);
    if (!winner_index_load(next, error)) {
        node_release(next);
        return false;
    }
    pthread_mutex_lock(&node_shared->lock);
    node_shared->newest = next;
    pthread_mutex_unlock(&node_shared->lock);
    node_release(former);
    return true;
}

bool node_can_run_kernels(const struct node *node, struct error *error)
{
    const char *folder = node->node_shared->cache.folder;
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
    if (fstatvfs(node->node_shared->lock_fd, &disk) != 0)
        return fail_errno(error, "cannot examine the disk that holds %s", node->state);
    double free_bytes = (double)disk.f_bavail * (double)disk.f_frsize;
    double least_bytes = (double)node->settings->min_free_disk_bytes;
    return free_bytes >= least_bytes ||
           fail(error, ERROR_DISK_FULL, NULL,
                "the disk that holds %s has %s free, and a new job needs %s (min-free-disk-bytes)",
                node->state, text_bytes(free_bytes).text, text_bytes(least_bytes).text);
}
