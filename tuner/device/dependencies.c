#include "tuner/device/dependencies.h"

#include <stdlib.h>

#include "tuner/build/headers.h"
#include "tuner/confine/flags.h"
#include "tuner/device/device.h"

/* Each edit of a kernel leaves an entry behind. At this many, all are forgotten. */
enum { MAX_ENTRIES = 4096 };

/* It holds either a source's headers, or libraries, which kernels that link alike share. */
struct entry {
    struct entry *next;
    struct digest key;
    struct watch watch;
    struct digest headers;
    struct libraries *libraries;
};

struct dependency_cache {
    pthread_mutex_t lock;
    struct entry *entries;
    size_t count;
    _Atomic uint64_t revision;
};

struct dependency_cache *dependency_cache_create(struct error *error)
{
    struct dependency_cache *cache = allocated(calloc(1, sizeof *cache), error);
    if (cache)
        pthread_mutex_init(&cache->lock, NULL);
    return cache;
}

static void entry_free(struct entry *entry)
{
    watch_free(&entry->watch);
    free(entry->libraries);
    free(entry);
}

static void forget(struct dependency_cache *cache, struct entry **link)
{
    struct entry *entry = *link;
    *link = entry->next;
    cache->count--;
    cache->revision++;
    entry_free(entry);
}

static void forget_all(struct dependency_cache *cache)
{
    while (cache->entries)
        forget(cache, &cache->entries);
}

void dependency_cache_free(struct dependency_cache *cache)
{
    if (cache)
        forget_all(cache);
    free(cache);
}

uint64_t dependency_cache_revision(struct dependency_cache *cache)
{
    pthread_mutex_lock(&cache->lock);
    for (struct entry **link = &cache->entries; *link;)
        if (watch_holds(&(*link)->watch))
            link = &(*link)->next;
        else
            forget(cache, link);
    pthread_mutex_unlock(&cache->lock);
    return cache->revision;
}

static void give(const struct entry *entry, struct dependencies *dependencies)
{
    if (entry->libraries)
        dependencies->libraries = *entry->libraries;
    else
        dependencies->headers = entry->headers;
}

static bool recall(struct dependency_cache *cache, const struct digest *key,
                   struct dependencies *dependencies)
{
    pthread_mutex_lock(&cache->lock);
    struct entry **link = &cache->entries;
    while (*link && strcmp((*link)->key.hex, key->hex) != 0)
        link = &(*link)->next;
    bool holds = *link && watch_holds(&(*link)->watch);
    if (holds)
        give(*link, dependencies);
    else if (*link)
        forget(cache, link);
    pthread_mutex_unlock(&cache->lock);
    return holds;
}

/* Takes the entry over. It was filled in with no lock held, so that nobody waited for that. */
static bool keep(struct dependency_cache *cache, struct entry *entry, bool is_filled_in,
                 struct dependencies *dependencies, struct error *error)
{
    if (!is_filled_in || entry->watch.lacked_memory) {
        entry_free(entry);
        cache->revision++; /* What is concluded from this failure must not be kept. */
        return is_filled_in && fail_memory(error);
    }
    give(entry, dependencies);
    pthread_mutex_lock(&cache->lock);
    if (cache->count == MAX_ENTRIES)
        forget_all(cache);
    entry->next = cache->entries;
    cache->entries = entry;
    cache->count++;
    pthread_mutex_unlock(&cache->lock);
    return true;
}

static struct entry *entry_create(const struct digest *key, struct error *error)
{
    struct entry *entry = allocated(calloc(1, sizeof *entry), error);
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
    struct entry *entry = entry_create(key, error);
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
    struct entry *entry = entry_create(&key, error);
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
