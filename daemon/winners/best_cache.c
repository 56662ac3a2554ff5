#include "daemon/winners/best_cache.h"

#include <stdlib.h>

#include "daemon/winners/winner_index.h"
#include "tuner/base/memory_cache.h"
#include "tuner/device/dependencies.h"

enum { MAX_BYTES = 32 << 20 };

static const double library_check_s = 1;

/* All that a card depends on. The revisions must be taken before the store is read. */
struct card_key {
    int64_t key_id; /* of its winners in the store */
    const struct device
        *device; /* Devices that are alike share their winners, but not their name. */
    uint64_t candidate;
    bool is_of_one_kernel, libraries; /* the look-up's filters, which its ties must pass */
    struct store *store;
    uint64_t store_revision, edition, libraries_revision;
};

struct cached_card {
    struct cache_item item;
    struct card_key key;
    struct card card;
};

struct memo {
    struct memory_cache *cards;
    _Atomic double libraries_due_s;
    atomic_uint_fast64_t libraries_revision;
};

static bool card_matches(const struct cache_item *item, const void *query)
{
    const struct card_key *own = &((const struct cached_card *)item)->key, *key = query;
    return own->key_id == key->key_id && own->device == key->device &&
           own->candidate == key->candidate && own->is_of_one_kernel == key->is_of_one_kernel &&
           own->libraries == key->libraries;
}

static bool card_is_current(const struct cache_item *item, const void *query)
{
    const struct card_key *own = &((const struct cached_card *)item)->key, *key = query;
    return own->edition == key->edition && own->libraries_revision == key->libraries_revision &&
           !store_may_have_changed(own->store, own->key_id, own->store_revision);
}

static void card_free(struct cache_item *item)
{
    arena_free(&((struct cached_card *)item)->card.arena);
    free(item);
}

struct memo *memo_create(struct error *error)
{
    static const struct cache_item_type type = {card_matches, card_is_current, card_free};
    struct memo *memo = allocated(calloc(1, sizeof *memo), error);
    if (!memo || (memo->cards = memory_cache_create(&type, MAX_BYTES, error)))
        return memo;
    free(memo);
    return NULL;
}

void memo_free(struct memo *memo)
{
    if (memo)
        memory_cache_free(memo->cards);
    free(memo);
}

static uint64_t libraries_revision(struct memo *memo, const struct node *node)
{
    double now_s = clock_monotonic_s(), due_s = memo->libraries_due_s;
    if (now_s >= due_s &&
        atomic_compare_exchange_strong(&memo->libraries_due_s, &due_s, now_s + library_check_s))
        memo->libraries_revision = dependency_cache_revision(node->host->dependencies);
    return memo->libraries_revision;
}

static struct cached_card *hold_card(struct memo *memo, const struct node *node,
                                     const struct lookup *lookup, const struct selection *selection,
                                     struct error *error)
{
    struct card_key key = {.key_id = selection->key_id,
                           .device = lookup->subject.device,
                           .candidate = selection->candidate,
                           .is_of_one_kernel = lookup->kernel != NULL,
                           .libraries = lookup->libraries,
                           .store = node->store,
                           .store_revision = store_revision(node->store),
                           .edition = node->edition,
                           .libraries_revision = libraries_revision(memo, node)};
    uint64_t hash = (uint64_t)key.key_id;
    struct cached_card *cached = (struct cached_card *)memory_cache_find(memo->cards, hash, &key);
    if (cached || !(cached = allocated(malloc(sizeof *cached), error)))
        return cached;
    cached->key = key;
    if (!card_draw(&cached->card, node, lookup, selection, error)) {
        card_free(&cached->item);
        return NULL;
    }
    memory_cache_add(memo->cards, hash, &cached->item, sizeof *cached + cached->card.bytes);
    return cached;
}

bool memo_answer(struct memo *memo, const struct node *node, const struct lookup *lookup,
                 struct recital *recital, struct error *error)
{
    const struct subject *asked = &lookup->subject;
    struct rejections rejections;
    *recital = (struct recital){.match = MATCH_NONE};
    bool ok = rejections_at(node, asked, &rejections, error);
    for (int i = 0; ok && !recital->text && i < MAX_SELECTIONS; i++) {
        struct selection selection;
        ok = winner_index_select(node, lookup, &rejections, &selection, error);
        if (!ok || !selection.key_id)
            break;
        struct cached_card *cached = hold_card(memo, node, lookup, &selection, error);
        /* A card has no winner if that was replaced just after it was selected. */
        ok = cached && (!cached->card.winner ||
                        (recital->text = card_print(&cached->card, asked, &rejections, error)));
        if (recital->text)
            recital->match =
                problem_equal(&selection.tuned_for, &asked->problem) ? MATCH_EXACT : MATCH_NEAREST;
        if (cached)
            memory_cache_release(memo->cards, &cached->item);
    }
    free(rejections.ids);
    return ok;
}
