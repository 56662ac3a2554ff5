#include "daemon/startup/node_open.h"

#include <stdlib.h>
#include <unistd.h>

#include "daemon/catalog/catalog_manager.h"
#include "daemon/core/log.h"
#include "daemon/core/metrics.h"
#include "daemon/core/token.h"
#include "daemon/http/route.h"
#include "daemon/startup/device_selection.h"
#include "daemon/startup/state.h"
#include "daemon/store/device_store.h"
#include "daemon/store/store.h"
#include "daemon/transfer/transfer.h"
#include "daemon/winners/winner_index.h"
#include "tuner/base/file.h"
#include "tuner/device/dependencies.h"

/* The node, and the memory that it points to. */
struct node_storage {
    struct node node; /* It comes first, so that node_close can find the rest. */
    char state[PATH_MAX], uploads[PATH_MAX];
    char token[TOKEN_SIZE];
    int lock_fd;
    struct cpu_lock cpu_lock;
    struct cache cache, data;
    struct host host;
    struct devices devices;
    struct catalog_slot catalog_slot;
};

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

static bool set_up_host(struct node_storage *storage, struct error *error)
{
    const struct node *node = &storage->node;
    struct host *host = &storage->host;
    struct builder *builder = &host->builder;
    cpu_lock_init(host->cpu_lock = &storage->cpu_lock);
    builder->timeout_s = (double)node->settings->compile_timeout_s;
    builder->memory_bytes = (size_t)node->settings->compile_memory_bytes;
    builder->cache = &storage->cache;
    builder->confinement = &host->confinement;
    host->kernel_memory_bytes = (size_t)node->settings->kernel_memory_bytes;
    if (!process_is_supported(error))
        return false;
    if (!compiler_probe(&host->compiler, node->settings->cc, error))
        return fail_at(error, "kernels are built with GCC; install it, or name it with --cc");
    if (!node_own_path(host->worker_program, "libexec/hone/hone-worker", error) ||
        !node_own_path(host->cuda_program, "libexec/hone/hone-cuda", error) ||
        !cache_open(builder->cache, node->state, "cache", node->settings->max_cache_bytes, error) ||
        !cache_open(host->data = &storage->data, builder->cache->folder, DATA_FOLDER,
                    node->settings->max_data_bytes, error) ||
        !(host->dependencies = dependency_cache_create(error)) ||
        !devices_find(node->devices, host, error))
        return false;
    device_selection_keep_gpus(&node->settings->gpus, node->devices);
    /* A full disk must not keep honed from starting. The next start tries again. */
    if (!store_adopt_former_names(node->store, &node->devices->items[0], error))
        log_line("warning: the winners of version 0.1 are not served yet: %s", error->message);
    host->cpu_facts = node->devices->items[0].facts;
    builder->parallel = (size_t)host->cpu_facts.of[FACT_CORES];
    builder->host_memory_bytes = node->devices->items[0].memory_bytes;
    return confine(host, node, error);
}

struct node *node_open(const struct settings *settings, struct error *error)
{
    struct node_storage *storage = allocated(calloc(1, sizeof *storage), error);
    if (!storage)
        return NULL;
    storage->catalog_slot = (struct catalog_slot){.change_lock = PTHREAD_MUTEX_INITIALIZER,
                                                  .lock = PTHREAD_MUTEX_INITIALIZER};
    struct node *node = &storage->node;
    *node = (struct node){.settings = settings,
                          .state = storage->state,
                          .uploads = storage->uploads,
                          .token = storage->token,
                          .host = &storage->host,
                          .devices = &storage->devices,
                          .catalog_slot = &storage->catalog_slot};
    char database[PATH_MAX];
    if ((storage->lock_fd = state_claim(settings->state, storage->state, error)) >= 0 &&
        path_join(storage->uploads, node->state, STATE_UPLOADS, error) &&
        path_join(database, node->state, STATE_DATABASE, error) &&
        (node->store = store_open(database, error)) &&
        token_load(node->state, storage->token, error) &&
        (node->index = winner_index_create(error)) &&
        (node->metrics = metrics_create(route_count, error)) && set_up_host(storage, error) &&
        catalog_manager_load(node, error)) {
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
    struct node_storage *storage = (struct node_storage *)node;
    winner_index_free(node->index);
    store_close(node->store);
    free(node->metrics);
    devices_free(node->devices);
    dependency_cache_free(storage->host.dependencies);
    confinement_free(&storage->host.confinement);
    catalog_free(storage->catalog_slot.newest);
    if (storage->lock_fd > 0)
        close(storage->lock_fd);
    free(storage);
}
