#include "clients/c/cache.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "clients/c/answer.h"

/* FNV-1a. */
static size_t set_of(const char *query)
{
    uint32_t hash = 2166136261U;
    for (; *query; query++)
        hash = (hash ^ (unsigned char)*query) * 16777619U;
    return (hash ^ hash >> 16) % HONE_CACHE_SETS;
}

static bool holds(const struct hone_entry *entry, const char *query)
{
    return entry->query && strcmp(entry->query, query) == 0;
}

static void free_entry(struct hone_entry *entry)
{
    free(entry->query);
    free(entry->refusal);
    hone_best_free(entry->best);
    *entry = (struct hone_entry){0};
}

const struct hone_entry *hone_cache_find(const struct hone_cache *cache, const char *query)
{
    const struct hone_entry *set = cache->sets[set_of(query)];
    for (size_t way = 0; way < HONE_CACHE_WAYS; way++)
        if (holds(&set[way], query))
            return &set[way];
    return NULL;
}

void hone_cache_put(struct hone_cache *cache, const char *query, struct hone_best *best,
                    const char *refusal, double expires_at_ms)
{
    struct hone_entry *set = cache->sets[set_of(query)], *place = set;
    for (size_t way = 1; way < HONE_CACHE_WAYS && !holds(place, query); way++)
        if (holds(&set[way], query) || set[way].expires_at_ms < place->expires_at_ms)
            place = &set[way];
    free_entry(place);
    *place = (struct hone_entry){strdup(query), hone_answer_share(best),
                                 best ? NULL : strdup(refusal), expires_at_ms};
    if (!place->query || !(best || place->refusal))
        free_entry(place);
}

void hone_cache_clear(struct hone_cache *cache)
{
    for (size_t set = 0; set < HONE_CACHE_SETS; set++)
        for (size_t way = 0; way < HONE_CACHE_WAYS; way++)
            if (cache->sets[set][way].query)
                free_entry(&cache->sets[set][way]);
    cache->generation++;
}
