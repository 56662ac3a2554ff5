/* A cache in memory, of items that can become outdated. When it is full, it forgets some at random.
 * An item stays valid for whoever holds it, also once it is forgotten. Any thread may use it. */
#pragma once

#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>

#include "tuner/base/error.h"

/* Every item begins with this struct. */
struct cache_item {
    struct cache_item *next;
    atomic_size_t holders;
    size_t bytes;
};

/* `query` is what was given to memory_cache_find or memory_cache_sweep. These functions are called
 * with the cache's lock held. */
struct cache_item_type {
    bool (*matches)(const struct cache_item *item, const void *query);
    bool (*is_current)(const struct cache_item *item, const void *query);
    void (*free)(struct cache_item *item);
};

struct memory_cache *memory_cache_create(const struct cache_item_type *type, size_t max_bytes,
                                         struct error *error);
void memory_cache_free(struct memory_cache *cache);

/* Returns the item, which the caller must release, or NULL if none that is current matches. */
struct cache_item *memory_cache_find(struct memory_cache *cache, uint64_t hash, const void *query);

/* Takes the item over, and leaves the caller holding it. */
void memory_cache_add(struct memory_cache *cache, uint64_t hash, struct cache_item *item,
                      size_t bytes);

void memory_cache_release(const struct memory_cache *cache, struct cache_item *item);

/* Forgets the outdated items. Returns how many it has ever forgotten, for any reason. */
uint64_t memory_cache_sweep(struct memory_cache *cache, const void *query);
