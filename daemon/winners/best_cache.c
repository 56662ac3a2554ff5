#include "daemon/winners/best_cache.h"

#include <stdlib.h>

#include "daemon/winners/winner_index.h"
#include "tuner/base/memory_cache.h"
#include "tuner/device/dependencies.h"

enum { MAX_BYTES = 32 << 20 };

static const double library_check_s = 1;

/* All that a card depends on. The revisions must be taken before the store is read. */
struct best_reply_key {
    int64_t key_id; /* of its winners in the store */
    const struct device
        *device; /* Devices that are alike share their winners, but not their name. */
    uint64_t candidate;
    bool is_of_one_kernel, libraries; /* the look-up's filters, which its ties must pass */
    struct store *store;
    uint64_t store_revision, catalog_version, libraries_revision;
};

struct cached_best_reply {
    struct cache_item item;
    struct best_reply_key key;
    struct best_reply best_reply;
};

struct best_cache {
    struct memory_cache *cards;
    _Atomic double libraries_due_s;
    atomic_uint_fast64_t libraries_revision;
};

static bool best_reply_matches(const struct cache_item *item, const void *query)
{
    const struct best_reply_key *own = &((const struct cached_best_reply *)item)->key, *key = query;
    return own->key_id == key->key_id && own->device == key->device &&
           own->candidate == key->candidate && own->is_of_one_kernel == key->is_of_one_kernel &&
           own->libraries == key->libraries;
}

static bool best_reply_is_current(const struct cache_item *item, const void *query)
{
    const struct best_reply_key *own = &((const struct cached_best_reply *)item)->key, *key = query;
    return own->catalog_version == key->catalog_version &&
           own->libraries_revision == key->libraries_revision &&
           !store_may_have_changed(own->store, own->key_id, own->store_revision);
}

static void best_reply_free(struct cache_item *item)
{
    arena_free(&((struct cached_best_reply *)item)->best_reply.arena);
    free(item);
}

struct best_cache *best_cache_create(struct error *error)
{
    static const struct cache_item_type type = {best_reply_matches, best_reply_is_current,
                                                best_reply_free};
    struct best_cache *best_cache = allocated(calloc(1, sizeof *best_cache), error);
    if (!best_cache || (best_cache->cards = memory_cache_create(&type, MAX_BYTES, error)))
        return best_cache;
    free(best_cache);
    return NULL;
}

void best_cache_free(struct best_cache *best_cache)
{
    if (best_cache)
        memory_cache_free(best_cache->cards);
    free(best_cache);
}

static uint64_t libraries_revision(struct best_cache *best_cache, const struct node *node)
{
    double now_s = clock_monotonic_s(), due_s = best_cache->libraries_due_s;
    if (now_s >= due_s && atomic_compare_exchange_strong(&best_cache->libraries_due_s, &due_s,
                                                         now_s + library_check_s))
        best_cache->libraries_revision = dependency_cache_revision(node->host->dependencies);
    return best_cache->libraries_revision;
}

static struct cached_best_reply *
hold_best_reply(struct best_cache *best_cache, const struct node *node, const struct lookup *lookup,
                const struct selection *selection, struct error *error)
{
    struct best_reply_key key = {.key_id = selection->key_id,
                                 .device = lookup->subject.device,
                                 .candidate = selection->candidate,
                                 .is_of_one_kernel = lookup->kernel != NULL,
                                 .libraries = lookup->libraries,
                                 .store = node->store,
                                 .store_revision = store_revision(node->store),
                                 .catalog_version = lookup->subject.problem.op->catalog->version,
                                 .libraries_revision = libraries_revision(best_cache, node)};
    uint64_t hash = (uint64_t)key.key_id;
    struct cached_best_reply *cached =
        (struct cached_best_reply *)memory_cache_find(best_cache->cards, hash, &key);
    if (cached || !(cached = allocated(malloc(sizeof *cached), error)))
        return cached;
    cached->key = key;
    if (!best_reply_draw(&cached->best_reply, node, lookup, selection, error)) {
        best_reply_free(&cached->item);
        return NULL;
    }
    memory_cache_add(best_cache->cards, hash, &cached->item,
                     sizeof *cached + cached->best_reply.bytes);
    return cached;
}

bool best_cache_answer(struct best_cache *best_cache, const struct node *node,
                       const struct lookup *lookup, struct best_result *best_result,
                       struct error *error)
{
    const struct subject *asked = &lookup->subject;
    struct rejections rejections;
    *best_result = (struct best_result){.match = MATCH_NONE};
    bool ok = rejections_at(node, asked, &rejections, error);
    for (int i = 0; ok && !best_result->text && i < MAX_SELECTIONS; i++) {
        struct selection selection;
        ok = winner_index_select(node, lookup, &rejections, &selection, error);
        if (!ok || !selection.key_id)
            break;
        struct cached_best_reply *cached =
            hold_best_reply(best_cache, node, lookup, &selection, error);
        /* A card has no winner if that was replaced just after it was selected. */
        ok = cached && (!cached->best_reply.winner ||
                        (best_result->text =
                             best_reply_print(&cached->best_reply, asked, &rejections, error)));
        if (best_result->text)
            best_result->match =
                problem_equal(&selection.tuned_for, &asked->problem) ? MATCH_EXACT : MATCH_NEAREST;
        if (cached)
            memory_cache_release(best_cache->cards, &cached->item);
    }
    free(rejections.ids);
    return ok;
}
