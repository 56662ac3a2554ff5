#include "daemon/winners/misses.h"

#include <pthread.h>
#include <stdlib.h>

struct misses {
    pthread_mutex_t lock;
    struct miss items[MAX_MISSES];
    /* A newcomer inherits the weight of the one that it displaces (the space-saving algorithm), so
     * one that is asked for often gets in, however full the table is. */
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
    free(misses);
}

static bool subject_equal(const struct subject *a, const struct subject *b)
{
    return problem_equal(&a->problem, &b->problem) && a->device == b->device &&
           a->conditions.cold == b->conditions.cold &&
           a->conditions.max_threads == b->conditions.max_threads &&
           a->conditions.transfers == b->conditions.transfers;
}

void misses_note(struct misses *misses, const struct subject *subject)
{
    pthread_mutex_lock(&misses->lock);
    size_t at = 0, lightest = 0;
    for (; at < misses->count && !subject_equal(&misses->items[at].subject, subject); at++)
        if (misses->weights[at] < misses->weights[lightest])
            lightest = at;
    if (at == misses->count) {
        at = misses->count < MAX_MISSES ? misses->count++ : lightest;
        misses->items[at] = (struct miss){*subject, 0};
    }
    misses->items[at].count++;
    misses->weights[at]++;
    pthread_mutex_unlock(&misses->lock);
}

static int commonest_first(const void *a, const void *b)
{
    int64_t x = ((const struct miss *)a)->count, y = ((const struct miss *)b)->count;
    return (x < y) - (x > y);
}

size_t misses_list(struct misses *misses, struct miss *list)
{
    pthread_mutex_lock(&misses->lock);
    size_t count = misses->count;
    memcpy(list, misses->items, count * sizeof *list);
    pthread_mutex_unlock(&misses->lock);
    qsort(list, count, sizeof *list, commonest_first);
    return count;
}
