#include "tuner/device/dependencies.h"

#include <stdlib.h>
#include <xxhash.h>

#include "tuner/base/memory_cache.h"
#include "tuner/confine/flags.h"
#include "tuner/toolchain/headers.h"

/* Each edit of a kernel leaves an entry behind, so there is room for only so many. */
enum { MAX_ENTRIES = 4096, USUAL_ENTRY_BYTES = 4096 };

/* An entry holds either one source's headers, or the libraries of all the kernels that link
 * alike. */
struct dependency_entry {
    struct cache_item item;
    struct digest key;
    struct watch watch;
    struct dependencies found;
};

struct dependency_cache {
    struct memory_cache *entries;
    _Atomic uint64_t failures;
    atomic_bool is_halted;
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

void dependency_cache_halt(struct dependency_cache *cache)
{
    cache->is_halted = true;
}

bool dependency_cache_is_halted(const struct dependency_cache *cache)
{
    return cache->is_halted;
}

uint64_t dependency_cache_revision(struct dependency_cache *cache)
{
    return memory_cache_sweep(cache->entries, NULL) + cache->failures;
}

static void digest_headers(struct dependency_entry *entry, const struct host *host,
                           const struct op *op, const struct kernel *kernel)
{
    static const char *const no_flags[] = {NULL};
    if (!kernel && op->has_reference_file)
        kernel = op->reference_kernel;
    const char *sources[MAX_OTHER_SOURCES + 2] = {kernel ? kernel->source : op->reference,
                                                  op->check};
    if (kernel && kernel != op->reference_kernel)
        sources[1] = NULL;
    for (size_t i = 0; kernel && i < kernel->other_count; i++)
        sources[i + 2] = kernel->others[i].text;
    for (size_t i = 0; i < LENGTH(sources); i++)
        if (sources[i])
            headers_digest(&host->compiler, &host->confinement, sources[i],
                           kernel ? kernel->flags : no_flags, &entry->found.headers, &entry->watch);
}

/* Kernels with the same key link the same libraries. */
static struct digest libraries_key(const struct kernel *kernel)
{
    struct digest key = {0};
    digest_add(&key, device_kind_names[kernel->device]);
    digest_add_all(&key, kernel->link);
    for (const char **flag = kernel->flags; *flag; flag++)
        if (flags_is_for_linker(*flag))
            digest_add(&key, *flag);
    return key;
}

/* Returns the entry for the libraries or for the headers, which the caller releases. A new one is
 * filled in with no lock held, so that other threads do not wait for that. */
static struct dependency_entry *get_entry(const struct device *device, const struct op *op,
                                          const struct kernel *kernel, bool of_libraries,
                                          struct error *error)
{
    struct dependency_cache *cache = device->host->dependencies;
    struct digest key = of_libraries ? libraries_key(kernel) : kernel ? kernel->digest : op->digest;
    uint64_t hash = XXH3_64bits(key.hex, strlen(key.hex));
    struct dependency_entry *entry =
        (struct dependency_entry *)memory_cache_find(cache->entries, hash, &key);
    if (entry || !(entry = allocated(calloc(1, sizeof *entry), error)))
        return entry;
    entry->key = key;
    bool ok = true;
    if (of_libraries)
        ok =
            libraries_probe(&entry->found, device, kernel, &entry->watch, &cache->is_halted, error);
    else
        digest_headers(entry, device->host, op, kernel);
    if (ok && entry->watch.lacked_memory)
        ok = fail_memory(error);
    if (!ok) {
        entry_free(&entry->item);
        cache->failures++; /* What callers conclude from this failure must not stay in a cache. */
        return NULL;
    }
    memory_cache_add(cache->entries, hash, &entry->item, USUAL_ENTRY_BYTES);
    return entry;
}

bool dependencies_find(struct dependencies *dependencies, const struct device *device,
                       const struct op *op, const struct kernel *kernel, struct error *error)
{
    struct memory_cache *entries = device->host->dependencies->entries;
    struct dependency_entry *entry = NULL;
    *dependencies = (struct dependencies){0};
    if (kernel && kernel_library(kernel, 0)) {
        if (!(entry = get_entry(device, op, kernel, true, error)))
            return false;
        *dependencies = entry->found;
        memory_cache_release(entries, &entry->item);
    }
    if (!(entry = get_entry(device, op, kernel, false, error)))
        return false;
    dependencies->headers = entry->found.headers;
    memory_cache_release(entries, &entry->item);
    return true;
}

static bool has_entry(struct memory_cache *entries, struct digest key)
{
    struct cache_item *item =
        memory_cache_find(entries, XXH3_64bits(key.hex, strlen(key.hex)), &key);
    if (item)
        memory_cache_release(entries, item);
    return item != NULL;
}

bool dependencies_are_known(const struct device *device, const struct kernel *kernel)
{
    struct memory_cache *entries = device->host->dependencies->entries;
    return has_entry(entries, kernel->digest) && has_entry(entries, kernel->op->digest) &&
           (!kernel_library(kernel, 0) || has_entry(entries, libraries_key(kernel)));
}
