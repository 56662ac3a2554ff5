#include "daemon/winners/atlas.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/param.h>

#include "daemon/winners/shape_tree.h"

enum { MAX_MAPS = 128 };

/* The shapes of one subject. Its op is compared only within an edition, and used only by one that
 * holds that edition. */
struct map {
    struct tuned_shapes shapes;
    uint64_t edition, revision;
    bool is_drawn;
    struct shape_tree tree;
};

struct atlas {
    pthread_mutex_t lock;
    struct map maps[MAX_MAPS];
    size_t drawn; /* the oldest makes way for the next */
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
    shape_tree_free(&map->tree);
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
    struct subject reshaped = *subject;
    memcpy(reshaped.problem.dims, map->shapes.like.problem.dims, sizeof reshaped.problem.dims);
    return subject_equal(&reshaped, &map->shapes.like);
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
    *map = (struct map){.shapes.like = *subject, .edition = node->edition};
    return map;
}

static bool bring_up_to_date(struct map *map, struct store *store, struct error *error)
{
    if (map->is_drawn && !store_may_have_changed(store, ANY_KEY, map->revision))
        return true;
    uint64_t revision = store_revision(store);
    if (!store_tuned_shapes(store, &map->shapes, error))
        return false;
    while (map->tree.count < map->shapes.count)
        if (!shape_tree_add(&map->tree, &map->shapes.items[map->tree.count].problem, error))
            return false;
    map->revision = revision;
    map->is_drawn = true;
    return true;
}

static bool copy_nearest(const struct map *map, const struct problem *from, size_t most,
                         struct tuned_shape **shapes, size_t *count, struct error *error)
{
    most = MIN(most, map->shapes.count);
    if (most == 0)
        return true;
    struct neighbour *found = shape_tree_nearest(&map->tree, from, most, error);
    *shapes = found ? allocated(reallocarray(NULL, most, sizeof **shapes), error) : NULL;
    for (; *shapes && *count < most; ++*count)
        (*shapes)[*count] = map->shapes.items[found[*count].index];
    free(found);
    return *shapes != NULL;
}

bool atlas_nearest(const struct node *node, const struct subject *subject, size_t most,
                   struct tuned_shape **shapes, size_t *count, struct error *error)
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
