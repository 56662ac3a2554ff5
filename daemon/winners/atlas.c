#include "daemon/winners/atlas.h"

#include <math.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/param.h>

#include "daemon/store/winner_store.h"

enum { MAX_MAPS = 128 };

/* Squared distances that differ by less than this are as near. */
static const double rounding = 1e-9;

/* The shapes of one subject. Its op is compared only within an edition, and used only by one that
 * holds that edition. */
struct map {
    struct tuned_shapes shapes;
    uint64_t edition, revision;
    double *logs; /* of the dims, shape after shape */
    size_t logged;
};

struct atlas {
    pthread_mutex_t lock;
    struct map maps[MAX_MAPS];
    size_t drawn; /* the oldest makes way for the next */
};

struct neighbour {
    double squared_distance;
    const struct problem *shape;
};

struct atlas *atlas_create(struct error *error)
{
    struct atlas *atlas = allocated(calloc(1, sizeof *atlas), error);
    if (atlas)
        pthread_mutex_init(&atlas->lock, NULL);
    return atlas;
}

static void erase(struct map *map)
{
    free(map->shapes.items);
    free(map->logs);
    *map = (struct map){0};
}

void atlas_free(struct atlas *atlas)
{
    for (size_t i = 0; atlas && i < MAX_MAPS; i++)
        erase(&atlas->maps[i]);
    free(atlas);
}

static bool is_map_of(const struct map *map, const struct subject *subject)
{
    const struct subject *like = &map->shapes.like;
    return like->problem.op == subject->problem.op &&
           like->problem.dtype == subject->problem.dtype &&
           memcmp(like->problem.options, subject->problem.options,
                  subject->problem.op->option_count * sizeof *like->problem.options) == 0 &&
           like->device == subject->device && like->conditions.cold == subject->conditions.cold &&
           like->conditions.max_threads == subject->conditions.max_threads &&
           like->conditions.transfers == subject->conditions.transfers;
}

static struct map *map_for(const struct node *node, const struct subject *subject)
{
    struct atlas *atlas = node->atlas;
    for (struct map *map = atlas->maps; map < atlas->maps + MIN(atlas->drawn, MAX_MAPS); map++) {
        if (map->edition < node->edition)
            erase(map);
        else if (map->edition == node->edition && is_map_of(map, subject))
            return map;
    }
    struct map *map = &atlas->maps[atlas->drawn++ % MAX_MAPS];
    erase(map);
    *map = (struct map){.shapes.like = *subject, .edition = node->edition, .revision = UINT64_MAX};
    return map;
}

static void take_logs(const struct problem *problem, double *logs)
{
    for (size_t i = 0; i < problem->op->dim_count; i++)
        logs[i] = log2((double)problem->dims[i]);
}

static bool bring_up_to_date(struct map *map, struct store *store, struct error *error)
{
    uint64_t revision = store_revision(store);
    if (map->revision == revision)
        return true;
    if (!store_tuned_shapes(store, &map->shapes, error))
        return false;
    size_t dims = map->shapes.like.problem.op->dim_count;
    double *logs =
        allocated(reallocarray(map->logs, map->shapes.count * dims + 1, sizeof *logs), error);
    if (!logs)
        return false;
    for (map->logs = logs; map->logged < map->shapes.count; map->logged++)
        take_logs(&map->shapes.items[map->logged], logs + map->logged * dims);
    map->revision = revision;
    return true;
}

static int nearest_first(const void *left, const void *right)
{
    const struct neighbour *a = left, *b = right;
    if (fabs(a->squared_distance - b->squared_distance) > rounding)
        return a->squared_distance < b->squared_distance ? -1 : 1;
    for (size_t i = 0; i < a->shape->op->dim_count; i++)
        if (a->shape->dims[i] != b->shape->dims[i])
            return a->shape->dims[i] > b->shape->dims[i] ? -1 : 1;
    return 0;
}

/* Sorts the nearest to the front of `found`, which has room for twice `most`. Each time that it
 * fills, its worse half is dropped, and from then on only nearer shapes are let in. */
static void search(const struct map *map, const struct problem *from, size_t most,
                   struct neighbour *found)
{
    double origin[MAX_DIMS], bound = INFINITY;
    size_t count = 0, dims = from->op->dim_count;
    take_logs(from, origin);
    const double *logs = map->logs;
    for (size_t i = 0; i < map->shapes.count; i++, logs += dims) {
        double sum = 0;
        for (size_t dim = 0; dim < dims; dim++)
            sum += (logs[dim] - origin[dim]) * (logs[dim] - origin[dim]);
        if (sum > bound)
            continue;
        found[count++] = (struct neighbour){sum, &map->shapes.items[i]};
        if (count == 2 * most) {
            qsort(found, count, sizeof *found, nearest_first);
            count = most;
            bound = found[most - 1].squared_distance + rounding;
        }
    }
    qsort(found, count, sizeof *found, nearest_first);
}

static bool copy_nearest(const struct map *map, const struct problem *from, size_t most,
                         struct problem **shapes, size_t *count, struct error *error)
{
    most = MIN(most, map->shapes.count);
    if (most == 0)
        return true;
    struct neighbour *found = allocated(calloc(2 * most, sizeof *found), error);
    *shapes = found ? allocated(calloc(most, sizeof **shapes), error) : NULL;
    if (*shapes)
        search(map, from, most, found);
    for (; *shapes && *count < most; ++*count)
        (*shapes)[*count] = *found[*count].shape;
    free(found);
    return *shapes != NULL;
}

bool atlas_nearest(const struct node *node, const struct subject *subject, size_t most,
                   struct problem **shapes, size_t *count, struct error *error)
{
    *shapes = NULL;
    *count = 0;
    pthread_mutex_lock(&node->atlas->lock);
    struct map *map = map_for(node, subject);
    bool ok = bring_up_to_date(map, node->store, error) &&
              copy_nearest(map, &subject->problem, most, shapes, count, error);
    pthread_mutex_unlock(&node->atlas->lock);
    return ok;
}
