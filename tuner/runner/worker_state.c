#include "tuner/runner/worker_state.h"

#include <math.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "tuner/device/dependencies.h"

void recent_keys_add(struct recent_keys *recent, uint64_t key)
{
    if (!recent_keys_have(recent, key))
        recent->keys[recent->added++ % REMEMBERED_KEYS] = key;
}

bool recent_keys_have(const struct recent_keys *recent, uint64_t key)
{
    for (size_t i = 0; i < MIN(recent->added, REMEMBERED_KEYS); i++)
        if (recent->keys[i] == key)
            return true;
    return false;
}

static void limit_memory(struct worker_state *worker_state)
{
    const struct device *device = worker_state->device;
    worker_state->worker.memory_bytes =
        device->host->kernel_memory_bytes + device->worker_own_bytes;
    for (size_t i = 0; i < WORKSPACE_COUNT; i++)
        worker_state->worker.memory_bytes += worker_state->workspaces[i].room_bytes;
}

static void forget_workspaces(struct worker_state *worker_state)
{
    memset(worker_state->workspaces, 0, sizeof worker_state->workspaces);
    limit_memory(worker_state);
}

/* A confined worker cannot read a cache that was deleted and made anew after it started. And
 * it knows modules by their paths, so it would go on with one that has been replaced. */
bool worker_state_ensure_worker(struct worker_state *worker_state, const atomic_bool *cancel,
                                struct error *error)
{
    struct stat cache = {0};
    stat(worker_state->device->host->builder.cache->folder, &cache);
    int64_t replacements = worker_state->device->host->builder.cache->replacements;
    if (worker_is_alive(&worker_state->worker) && cache.st_ino == worker_state->cache_inode &&
        replacements == worker_state->cache_replacements)
        return true;
    worker_stop(&worker_state->worker);
    worker_state->used = false;
    worker_state->suspect = (struct digest){0};
    worker_state->cache_inode = cache.st_ino;
    worker_state->cache_replacements = replacements;
    worker_state->starts++;
    forget_workspaces(worker_state);
    return worker_start(&worker_state->worker, cancel, error);
}

bool worker_state_open(struct worker_state *worker_state, const struct device *device,
                       struct error *error)
{
    worker_state->device = device;
    worker_state->worker.argv = device->worker_argv;
    worker_state->worker.environment = device->worker_environment;
    worker_state->worker.file_bytes = device->worker_file_bytes;
    worker_state->worker.guard =
        confinement_guard(&device->host->confinement,
                          device->type->is_host ? CONFINED_CPU_WORKER : CONFINED_GPU_WORKER);
    return worker_state_ensure_worker(worker_state, NULL, error);
}

bool worker_state_expect_libraries(struct worker_state *worker_state, const struct kernel *kernel,
                                   struct error *error)
{
    struct dependencies dependencies;
    if (!kernel_library(kernel, 0))
        return true;
    if (!dependencies_find(&dependencies, worker_state->device, kernel->op, kernel, error))
        return false;
    if (!loaded_libraries_add(&worker_state->libraries, &dependencies.loaded)) {
        worker_stop(&worker_state->worker);
        worker_state->libraries = dependencies.loaded;
    }
    return true;
}

void worker_state_make_room(struct worker_state *worker_state, size_t workspace, size_t bytes)
{
    size_t *room_bytes = &worker_state->workspaces[workspace].room_bytes;
    *room_bytes = MAX(*room_bytes, bytes);
    limit_memory(worker_state);
}

void worker_state_rest(struct worker_state *worker_state)
{
    struct error ignored; /* the next job tries again, and reports it */
    struct worker_reply reply;
    if (worker_is_alive(&worker_state->worker))
        worker_exchange(&worker_state->worker, &(struct worker_request){.verb = VERB_TRIM}, 1,
                        &(struct deadline){.at_s = INFINITY}, &reply);
    forget_workspaces(worker_state);
    if (process_resident_bytes(&worker_state->worker.process) > worker_state->worker.memory_bytes)
        worker_stop(&worker_state->worker);
    worker_state_ensure_worker(worker_state, NULL, &ignored);
}
