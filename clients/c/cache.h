/* The daemon's answers by their query, in a fixed number of places. The caller does the locking. */
#pragma once

enum { HONE_CACHE_SETS = 512, HONE_CACHE_WAYS = 8, HONE_MESSAGE_SIZE = 1024 };

struct hone_entry {
    char *query;            /* NULL if the place is free */
    struct hone_best *best; /* NULL if the daemon refused */
    char *refusal;
    double expires_at_ms;
};

/* A zeroed one is empty. */
struct hone_cache {
    struct hone_entry sets[HONE_CACHE_SETS][HONE_CACHE_WAYS];
    unsigned long generation; /* rises when it is cleared */
};

/* It may have expired. NULL if there is none. */
const struct hone_entry *hone_cache_find(const struct hone_cache *cache, const char *query);

/* Takes a share in `best`, or else copies `refusal`. Keeps nothing if memory runs out. */
void hone_cache_put(struct hone_cache *cache, const char *query, struct hone_best *best,
                    const char *refusal, double expires_at_ms);

void hone_cache_clear(struct hone_cache *cache);
