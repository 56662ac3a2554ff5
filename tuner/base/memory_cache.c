#include "tuner/base/memory_cache.h"

#include <pthread.h>
#include <stdlib.h>

/* This is about the size of a small item, so a full cache has one or less in each bucket. */
enum { BYTES_PER_BUCKET = 1024 };

struct memory_cache {
    const struct cache_item_type *type;
    size_t max_bytes, bucket_count;
    pthread_mutex_t lock; /* of all that follows */
    size_t bytes, next_to_empty;
    uint64_t forgotten;
    struct cache_item *buckets[];
};

struct memory_cache *memory_cache_create(const struct cache_item_type *type, size_t max_bytes,
                                         struct error *error)
{
    size_t count = max_bytes / BYTES_PER_BUCKET + 1;
    struct memory_cache *cache =
        allocated(calloc(1, sizeof *cache + count * sizeof(struct cache_item *)), error);
    if (cache)
        *cache = (struct memory_cache){type, max_bytes, count, .lock = PTHREAD_MUTEX_INITIALIZER};
    return cache;
}

void memory_cache_release(const struct memory_cache *cache, struct cache_item *item)
{
    if (--item->holders == 0)
        cache->type->free(item);
}

static void forget(struct memory_cache *cache, struct cache_item **link)
{
    struct cache_item *item = *link;
    *link = item->next;
    cache->bytes -= item->bytes;
    cache->forgotten++;
    memory_cache_release(cache, item);
}

static void empty_bucket(struct memory_cache *cache, size_t bucket)
{
    while (cache->buckets[bucket])
        forget(cache, &cache->buckets[bucket]);
}

void memory_cache_free(struct memory_cache *cache)
{
    for (size_t i = 0; cache && i < cache->bucket_count; i++)
        empty_bucket(cache, i);
    free(cache);
}

struct cache_item *memory_cache_find(struct memory_cache *cache, uint64_t hash, const void *query)
{
    pthread_mutex_lock(&cache->lock);
    struct cache_item **link = &cache->buckets[hash % cache->bucket_count];
    while (*link && !cache->type->matches(*link, query))
        link = &(*link)->next;
    struct cache_item *found = *link && cache->type->is_current(*link, query) ? *link : NULL;
    if (found)
        found->holders++;
    else if (*link)
        forget(cache, link);
    pthread_mutex_unlock(&cache->lock);
    return found;
}

void memory_cache_add(struct memory_cache *cache, uint64_t hash, struct cache_item *item,
                      size_t bytes)
{
    pthread_mutex_lock(&cache->lock);
    while (cache->bytes > 0 && cache->bytes + bytes > cache->max_bytes)
        empty_bucket(cache, cache->next_to_empty++ % cache->bucket_count);
    struct cache_item **bucket = &cache->buckets[hash % cache->bucket_count];
    *item = (struct cache_item){*bucket, .holders = 2, .bytes = bytes};
    *bucket = item;
    cache->bytes += bytes;
    pthread_mutex_unlock(&cache->lock);
}

uint64_t memory_cache_sweep(struct memory_cache *cache, const void *query)
{
    pthread_mutex_lock(&cache->lock);
    for (size_t i = 0; i < cache->bucket_count; i++)
        for (struct cache_item **link = &cache->buckets[i]; *link;)
            if (cache->type->is_current(*link, query))
                link = &(*link)->next;
            else
                forget(cache, link);
    uint64_t forgotten = cache->forgotten;
    pthread_mutex_unlock(&cache->lock);
    return forgotten;
}
