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

static void limit_memory(struct station *station)
{
    const struct device *device = station->device;
    station->worker.memory_bytes = device->host->kernel_memory_bytes + device->worker_own_bytes;
    for (size_t i = 0; i < WORKSPACE_COUNT; i++)
        station->worker.memory_bytes += station->workspaces[i].room_bytes;
}

static void forget_workspaces(struct station *station)
{
    memset(station->workspaces, 0, sizeof station->workspaces);
    limit_memory(station);
}

/* A confined worker cannot read a cache that was deleted and made anew after it started. And
 * it knows modules by their paths, so it would go on with one that has been replaced. */
bool station_ensure_worker(struct station *station, const atomic_bool *cancel, struct error *error)
{
    struct stat cache = {0};
    stat(station->device->host->builder.cache->folder, &cache);
    int64_t replacements = station->device->host->builder.cache->replacements;
    if (worker_is_alive(&station->worker) && cache.st_ino == station->cache_inode &&
        replacements == station->cache_replacements)
        return true;
    worker_stop(&station->worker);
    station->used = false;
    station->suspect = (struct digest){0};
    station->cache_inode = cache.st_ino;
    station->cache_replacements = replacements;
    station->starts++;
    forget_workspaces(station);
    return worker_start(&station->worker, cancel, error);
}

bool station_open(struct station *station, const struct device *device, struct error *error)
{
    station->device = device;
    station->worker.argv = device->worker_argv;
    station->worker.environment = device->worker_environment;
    station->worker.file_bytes = device->worker_file_bytes;
    station->worker.guard =
        confinement_guard(&device->host->confinement,
                          device->type->is_host ? CONFINED_CPU_WORKER : CONFINED_GPU_WORKER);
    return station_ensure_worker(station, NULL, error);
}

bool station_expect_libraries(struct station *station, const struct kernel *kernel,
                              struct error *error)
{
    struct dependencies dependencies;
    if (!kernel_library(kernel, 0))
        return true;
    if (!dependencies_find(&dependencies, station->device, kernel->op, kernel, error))
        return false;
    if (!loaded_libraries_add(&station->libraries, &dependencies.libraries.loaded)) {
        worker_stop(&station->worker);
        station->libraries = dependencies.libraries.loaded;
    }
    return true;
}

void station_make_room(struct station *station, size_t workspace, size_t bytes)
{
    size_t *room_bytes = &station->workspaces[workspace].room_bytes;
    *room_bytes = MAX(*room_bytes, bytes);
    limit_memory(station);
}

void station_rest(struct station *station)
{
    struct error ignored; /* the next job tries again, and reports it */
    struct worker_reply reply;
    if (worker_is_alive(&station->worker))
        worker_exchange(&station->worker, &(struct worker_request){.verb = VERB_REST}, 1,
                        &(struct deadline){.at_s = INFINITY}, &reply);
    forget_workspaces(station);
    if (process_resident_bytes(&station->worker.process) > station->worker.memory_bytes)
        worker_stop(&station->worker);
    station_ensure_worker(station, NULL, &ignored);
}
