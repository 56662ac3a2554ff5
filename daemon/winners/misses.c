#include "daemon/winners/misses.h"

#include <pthread.h>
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

static void note_request(struct misses *misses, const char *request)
{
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
        misses->counts[at]++;
        misses->weights[at]++;
    }
    pthread_mutex_unlock(&misses->lock);
}

void misses_note(struct misses *misses, const struct subject *subject,
                 const struct devices *devices)
{
    struct error ignored;
    char *request = json_print(wire_request(subject, devices), &ignored);
    if (request)
        note_request(misses, request);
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
