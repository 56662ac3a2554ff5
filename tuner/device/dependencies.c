#include "tuner/device/dependencies.h"

#include <stdlib.h>
#include <xxhash.h>

#include "tuner/base/memory_cache.h"
#include "tuner/confine/flags.h"
#include "tuner/device/device.h"
#include "tuner/toolchain/headers.h"

/* Each edit of a kernel leaves an entry behind, so there is room for only so many. */
enum { MAX_ENTRIES = 4096, USUAL_ENTRY_BYTES = 4096 };

/* It holds either a source's headers, or libraries, which kernels that link alike share. */
struct dependency_entry {
    struct cache_item item;
    struct digest key;
    struct watch watch;
    struct digest headers;
    struct libraries *libraries;
};

struct dependency_cache {
    struct memory_cache *entries;
    _Atomic uint64_t failures;
};

static bool entry_matches(const struct cache_item *item, const void *key)
{
    return strcmp(((const struct dependency_entry *)item)->key.hex,
                  ((const struct digest *)key)->hex) == 0;
}

static bool entry_is_current(const struct cache_item *item, const void *key)
{
    (void)key;
    return watch_holds(&((const struct dependency_entry *)item)->watch);
}

static void entry_free(struct cache_item *item)
{
    struct dependency_entry *entry = (struct dependency_entry *)item;
    watch_free(&entry->watch);
    free(entry->libraries);
    free(entry);
}

struct dependency_cache *dependency_cache_create(struct error *error)
{
    static const struct cache_item_type type = {entry_matches, entry_is_current, entry_free};
    struct dependency_cache *cache = allocated(calloc(1, sizeof *cache), error);
    if (!cache || (cache->entries =
                       memory_cache_create(&type, (size_t)MAX_ENTRIES * USUAL_ENTRY_BYTES, error)))
        return cache;
    free(cache);
    return NULL;
}

void dependency_cache_free(struct dependency_cache *cache)
{
    if (cache)
        memory_cache_free(cache->entries);
    free(cache);
}

uint64_t dependency_cache_revision(struct dependency_cache *cache)
{
    return memory_cache_sweep(cache->entries, NULL) + cache->failures;
}

static uint64_t hash_of(const struct digest *key)
{
    return XXH3_64bits(key->hex, strlen(key->hex));
}

static void give_and_release(struct dependency_cache *cache, struct dependency_entry *entry,
                             struct dependencies *dependencies)
{
    if (entry->libraries)
        dependencies->libraries = *entry->libraries;
    else
        dependencies->headers = entry->headers;
    memory_cache_release(cache->entries, &entry->item);
}

static bool recall(struct dependency_cache *cache, const struct digest *key,
                   struct dependencies *dependencies)
{
    struct dependency_entry *entry =
        (struct dependency_entry *)memory_cache_find(cache->entries, hash_of(key), key);
    if (!entry)
        return false;
    give_and_release(cache, entry, dependencies);
    return true;
}

/* Takes the entry over. It was filled in with no lock held, so that nobody waited for that. */
static bool keep(struct dependency_cache *cache, struct dependency_entry *entry, bool is_filled_in,
                 struct dependencies *dependencies, struct error *error)
{
    if (!is_filled_in || entry->watch.lacked_memory) {
        entry_free(&entry->item);
        cache->failures++; /* What is concluded from this failure must not be kept. */
        return is_filled_in && fail_memory(error);
    }
    memory_cache_add(cache->entries, hash_of(&entry->key), &entry->item, USUAL_ENTRY_BYTES);
    give_and_release(cache, entry, dependencies);
    return true;
}

static struct dependency_entry *entry_create(const struct digest *key, struct error *error)
{
    struct dependency_entry *entry = allocated(calloc(1, sizeof *entry), error);
    if (entry)
        entry->key = *key;
    return entry;
}

static bool find_headers(struct dependencies *dependencies, const struct host *host,
                         const struct op *op, const struct kernel *kernel, struct error *error)
{
    static const char *const no_flags[] = {NULL};
    const struct digest *key = kernel ? &kernel->digest : &op->digest;
    if (recall(host->dependencies, key, dependencies))
        return true;
    struct dependency_entry *entry = entry_create(key, error);
    if (!entry)
        return false;
    const char *const sources[] = {kernel ? kernel->source : op->reference,
                                   kernel ? NULL : op->check};
    for (size_t i = 0; i < LENGTH(sources) && sources[i]; i++)
        headers_digest(&host->compiler, &host->confinement, sources[i],
                       kernel ? kernel->flags : no_flags, &entry->headers, &entry->watch);
    return keep(host->dependencies, entry, true, dependencies, error);
}

static bool find_libraries(struct dependencies *dependencies, const struct device *device,
                           const struct kernel *kernel, struct error *error)
{
    struct dependency_cache *cache = device->host->dependencies;
    struct digest key = {0};
    digest_add(&key, device_kind_names[kernel->device]);
    digest_add_all(&key, kernel->link);
    for (const char **flag = kernel->flags; *flag; flag++)
        if (flags_is_for_linker(*flag))
            digest_add(&key, *flag);
    if (recall(cache, &key, dependencies))
        return true;
    struct dependency_entry *entry = entry_create(&key, error);
    if (!entry)
        return false;
    bool ok = (entry->libraries = allocated(malloc(sizeof *entry->libraries), error)) &&
              libraries_probe(entry->libraries, device, kernel, &entry->watch, error);
    return keep(cache, entry, ok, dependencies, error);
}

bool dependencies_find(struct dependencies *dependencies, const struct device *device,
                       const struct op *op, const struct kernel *kernel, struct error *error)
{
    *dependencies = (struct dependencies){0};
    return find_headers(dependencies, device->host, op, kernel, error) &&
           (!kernel || !kernel_library(kernel, 0) ||
            find_libraries(dependencies, device, kernel, error));
}
