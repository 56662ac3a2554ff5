#include "tuner/space/point_set.h"

#include <stdlib.h>
#include <xxhash.h>

/* Never 0, which marks an empty slot. */
static uint64_t hash_of(const struct point *point)
{
    return XXH3_64bits(point, sizeof *point) | 1ULL << 63;
}

static uint64_t *slot_of(const struct point_set *set, uint64_t hash)
{
    size_t slot = hash & (set->capacity - 1);
    while (set->hashes[slot] && set->hashes[slot] != hash)
        slot = (slot + 1) & (set->capacity - 1);
    return &set->hashes[slot];
}

static bool grow(struct point_set *set, struct error *error)
{
    struct point_set grown = {.capacity = set->capacity ? 2 * set->capacity : 64,
                              .count = set->count};
    grown.hashes = allocated(calloc(grown.capacity, sizeof *grown.hashes), error);
    if (!grown.hashes)
        return false;
    for (size_t i = 0; i < set->capacity; i++)
        if (set->hashes[i])
            *slot_of(&grown, set->hashes[i]) = set->hashes[i];
    free(set->hashes);
    *set = grown;
    return true;
}

bool point_set_has(const struct point_set *set, const struct point *point)
{
    return set->count > 0 && *slot_of(set, hash_of(point)) != 0;
}

bool point_set_add(struct point_set *set, const struct point *point, struct error *error)
{
    if (2 * set->count >= set->capacity && !grow(set, error))
        return false;
    uint64_t hash = hash_of(point);
    uint64_t *slot = slot_of(set, hash);
    set->count += *slot == 0;
    *slot = hash;
    return true;
}

void point_set_free(struct point_set *set)
{
    free(set->hashes);
    *set = (struct point_set){0};
}
