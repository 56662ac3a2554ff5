#include "daemon/winners/misses.h"

#include <pthread.h>
#include <stdlib.h>
#include <xxhash.h>

/* A request's hash picks a row, so that noting one looks at only this many others. */
enum { ROW_LENGTH = 32 };

struct slot {
    uint64_t hash;
    char *request; /* NULL if the slot is free */
    int64_t count;
    /* A newcomer inherits the weight of the one that it displaces (the space-saving algorithm), so
     * one that is asked for often gets in, however full the table is. */
    int64_t weight;
};

struct misses {
    pthread_mutex_t lock;
    struct slot slots[MAX_MISSES];
};

struct misses *misses_create(struct error *error)
{
    struct misses *misses = allocated(calloc(1, sizeof *misses), error);
    if (misses)
        pthread_mutex_init(&misses->lock, NULL);
    return misses;
}

void misses_free(struct misses *misses)
{
    for (size_t i = 0; misses && i < MAX_MISSES; i++)
        free(misses->slots[i].request);
    free(misses);
}

/* The request's own slot, or else the lightest in its row. */
static struct slot *slot_for(struct misses *misses, uint64_t hash)
{
    struct slot *row = &misses->slots[hash % (MAX_MISSES / ROW_LENGTH) * ROW_LENGTH];
    struct slot *lightest = row;
    for (struct slot *slot = row; slot < row + ROW_LENGTH; slot++) {
        if (slot->request && slot->hash == hash)
            return slot;
        if (slot->weight < lightest->weight)
            lightest = slot;
    }
    return lightest;
}

void misses_note_request(struct misses *misses, const char *request)
{
    uint64_t hash = XXH3_64bits(request, strlen(request));
    pthread_mutex_lock(&misses->lock);
    struct slot *slot = slot_for(misses, hash);
    if (!slot->request || slot->hash != hash) {
        free(slot->request);
        *slot = (struct slot){hash, strdup(request), 0, slot->weight};
    }
    slot->count++;
    slot->weight++;
    pthread_mutex_unlock(&misses->lock);
}

void misses_note(struct misses *misses, const struct subject *subject,
                 const struct devices *devices)
{
    struct error ignored;
    char *request = json_print(wire_request(subject, devices), &ignored);
    if (request)
        misses_note_request(misses, request);
    free(request);
}

static int commonest_first(const void *a, const void *b)
{
    const struct miss *x = a, *y = b;
    return x->count == y->count ? strverscmp(x->request, y->request)
                                : (x->count < y->count) - (x->count > y->count);
}

struct miss *misses_list(struct misses *misses, struct arena *arena, size_t *count,
                         struct error *error)
{
    struct miss *list = arena_array(arena, MAX_MISSES, sizeof *list, error);
    bool ok = list != NULL;
    *count = 0;
    pthread_mutex_lock(&misses->lock);
    for (const struct slot *slot = misses->slots; ok && slot < misses->slots + MAX_MISSES; slot++) {
        if (!slot->request)
            continue;
        list[*count] = (struct miss){arena_text(arena, slot->request, error), slot->count};
        ok = list[(*count)++].request != NULL;
    }
    pthread_mutex_unlock(&misses->lock);
    if (ok)
        qsort(list, *count, sizeof *list, commonest_first);
    return ok ? list : NULL;
}
