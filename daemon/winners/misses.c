#include "daemon/winners/misses.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <xxhash.h>

struct misses {
    pthread_mutex_t lock;
    uint64_t hashes[MAX_MISSES]; /* of the requests */
    char *requests[MAX_MISSES];
    int64_t counts[MAX_MISSES];
    /* A new request inherits the weight of the one that it replaces (the space-saving algorithm),
     * so one that is often asked for gets in, however full the table is. */
    int64_t weights[MAX_MISSES];
    size_t count;
    atomic_bool is_unsaved;
};

void misses_free(struct misses *misses)
{
    for (size_t i = 0; misses && i < misses->count; i++)
        free(misses->requests[i]);
    free(misses);
}

static size_t make_room(struct misses *misses)
{
    if (misses->count < MAX_MISSES)
        return misses->count++;
    size_t lightest = 0;
    for (size_t i = 0, least = SIZE_MAX; i < MAX_MISSES; i++)
        if ((size_t)misses->weights[i] < least)
            least = (size_t)misses->weights[lightest = i];
    free(misses->requests[lightest]);
    return lightest;
}

static void add(void *context, const struct miss *miss)
{
    struct misses *misses = context;
    const char *request = miss->request;
    uint64_t hash = XXH3_64bits(request, strlen(request));
    pthread_mutex_lock(&misses->lock);
    size_t at = 0;
    while (at < misses->count && misses->hashes[at] != hash)
        at++;
    char *copy = at == misses->count ? strdup(request) : NULL;
    if (copy) {
        at = make_room(misses);
        misses->hashes[at] = hash;
        misses->requests[at] = copy;
        misses->counts[at] = 0;
    }
    if (at < misses->count) {
        misses->counts[at] += miss->count;
        misses->weights[at] += miss->count;
    }
    pthread_mutex_unlock(&misses->lock);
}

struct misses *misses_create(struct store *store, struct error *error)
{
    struct misses *misses = allocated(calloc(1, sizeof *misses), error);
    if (!misses)
        return NULL;
    pthread_mutex_init(&misses->lock, NULL);
    if (store_each_miss(store, add, misses, error))
        return misses;
    misses_free(misses);
    return NULL;
}

void misses_note(struct misses *misses, const struct subject *subject,
                 const struct devices *devices)
{
    struct error ignored;
    char *request = json_print(wire_request(subject, devices), &ignored);
    if (request)
        add(misses, &(struct miss){request, 1});
    misses->is_unsaved = true;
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
    pthread_mutex_lock(&misses->lock);
    *count = misses->count;
    for (size_t i = 0; ok && i < *count; i++) {
        list[i] = (struct miss){arena_text(arena, misses->requests[i], error), misses->counts[i]};
        ok = list[i].request != NULL;
    }
    pthread_mutex_unlock(&misses->lock);
    if (ok)
        qsort(list, *count, sizeof *list, commonest_first);
    return ok ? list : NULL;
}

void misses_save(struct misses *misses, struct store *store)
{
    struct arena arena = {0};
    struct error ignored;
    size_t count = 0;
    if (!misses || !atomic_exchange(&misses->is_unsaved, false))
        return;
    const struct miss *list = misses_list(misses, &arena, &count, &ignored);
    if (!list || !store_replace_misses(store, list, count, &ignored))
        misses->is_unsaved = true;
    arena_free(&arena);
}
