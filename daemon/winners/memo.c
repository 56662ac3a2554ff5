#include "daemon/winners/memo.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <xxhash.h>

#include "daemon/winners/winner_index.h"
#include "tuner/device/dependencies.h"

enum { BUCKETS = 1 << 15, MAX_BYTES = 32 << 20 };

static const double library_check_s = 1;

/* All that a card depends on, beside its key. It must be taken before the store is read. */
struct stamp {
    uint64_t revision, edition, libraries;
};

/* What a card was drawn from. */
struct receipt {
    int64_t key_id; /* of its winners in the store */
    struct stamp stamp;
};

struct card_key {
    struct subject tuned; /* devices that are alike share their winners, but not their name */
    uint64_t candidate;
    const struct kernel *kernel;
    bool libraries;
};

struct entry {
    struct entry *next;
    atomic_size_t holders;
    struct card_key key;
    struct receipt receipt;
    struct card card;
};

struct memo {
    pthread_mutex_t lock; /* of the buckets, their bytes and the hand */
    struct entry *buckets[BUCKETS];
    size_t bytes;
    uint64_t hand; /* counts the buckets that have been emptied to make room */
    _Atomic double libraries_due_s;
    atomic_uint_fast64_t libraries;
};

struct consultation {
    struct memo *memo;
    const struct node *node;
    const struct lookup *lookup;
    struct stamp stamp;
};

struct memo *memo_create(struct error *error)
{
    struct memo *memo = allocated(calloc(1, sizeof *memo), error);
    if (memo)
        pthread_mutex_init(&memo->lock, NULL);
    return memo;
}

static void release(struct entry *entry)
{
    if (--entry->holders > 0)
        return;
    arena_free(&entry->card.arena);
    free(entry);
}

static void forget(struct memo *memo, struct entry **link)
{
    struct entry *entry = *link;
    *link = entry->next;
    memo->bytes -= sizeof *entry + entry->card.bytes;
    release(entry);
}

static void empty_bucket(struct memo *memo, size_t bucket)
{
    while (memo->buckets[bucket])
        forget(memo, &memo->buckets[bucket]);
}

void memo_free(struct memo *memo)
{
    for (size_t i = 0; memo && i < BUCKETS; i++)
        empty_bucket(memo, i);
    free(memo);
}

static struct stamp memo_stamp(struct memo *memo, const struct node *node)
{
    double now_s = clock_monotonic_s(), due_s = memo->libraries_due_s;
    if (now_s >= due_s &&
        atomic_compare_exchange_strong(&memo->libraries_due_s, &due_s, now_s + library_check_s))
        memo->libraries = dependency_cache_revision(node->host->dependencies);
    return (struct stamp){store_revision(node->store), node->edition, memo->libraries};
}

static struct entry **bucket_of(struct memo *memo, const struct card_key *key)
{
    const struct problem *problem = &key->tuned.problem;
    uint64_t kind = (uintptr_t)problem->op + problem->dtype;
    return &memo->buckets[XXH3_64bits_withSeed(problem->dims, sizeof problem->dims, kind) %
                          BUCKETS];
}

static bool receipt_holds(const struct receipt *receipt, const struct node *node,
                          const struct stamp *now)
{
    return receipt->stamp.edition == now->edition && receipt->stamp.libraries == now->libraries &&
           !store_may_have_changed(node->store, receipt->key_id, receipt->stamp.revision);
}

static bool has_key(const struct entry *entry, const struct card_key *key)
{
    return subject_equal(&entry->key.tuned, &key->tuned) &&
           entry->key.candidate == key->candidate && entry->key.kernel == key->kernel &&
           entry->key.libraries == key->libraries;
}

/* Forgets the outdated ones that it passes. */
static struct entry *recall(const struct consultation *now, const struct card_key *key)
{
    struct entry *found = NULL;
    pthread_mutex_lock(&now->memo->lock);
    for (struct entry **link = bucket_of(now->memo, key); *link && !found;) {
        if (!receipt_holds(&(*link)->receipt, now->node, &now->stamp))
            forget(now->memo, link);
        else if (has_key(*link, key))
            (found = *link)->holders++;
        else
            link = &(*link)->next;
    }
    pthread_mutex_unlock(&now->memo->lock);
    return found;
}

static void keep(struct memo *memo, struct entry *entry)
{
    pthread_mutex_lock(&memo->lock);
    entry->holders++;
    entry->next = *bucket_of(memo, &entry->key);
    *bucket_of(memo, &entry->key) = entry;
    memo->bytes += sizeof *entry + entry->card.bytes;
    while (memo->bytes > MAX_BYTES)
        empty_bucket(memo, memo->hand++ % BUCKETS);
    pthread_mutex_unlock(&memo->lock);
}

static struct entry *hold_card(const struct consultation *now, const struct selection *selection,
                               struct error *error)
{
    const struct lookup *lookup = now->lookup;
    struct card_key key = {
        {selection->tuned_for, lookup->subject.device, lookup->subject.conditions},
        selection->candidate,
        lookup->kernel,
        lookup->libraries};
    struct entry *entry = recall(now, &key);
    if (entry || !(entry = allocated(malloc(sizeof *entry), error)))
        return entry;
    *entry = (struct entry){.holders = 1, .key = key, .receipt = {selection->key_id, now->stamp}};
    if (!card_draw(&entry->card, now->node, lookup, selection, error)) {
        release(entry);
        return NULL;
    }
    keep(now->memo, entry);
    return entry;
}

/* Leaves the recital empty if the selected winner has just been replaced. */
static bool recite(const struct consultation *now, const struct selection *selection,
                   const struct rejections *rejections, struct recital *recital,
                   struct error *error)
{
    const struct subject *asked = &now->lookup->subject;
    struct entry *entry = hold_card(now, selection, error);
    if (!entry)
        return false;
    bool ok =
        !entry->card.winner || (recital->text = card_print(&entry->card, asked, rejections, error));
    if (recital->text)
        recital->match =
            problem_equal(&selection->tuned_for, &asked->problem) ? MATCH_EXACT : MATCH_NEAREST;
    release(entry);
    return ok;
}

bool memo_answer(struct memo *memo, const struct node *node, const struct lookup *lookup,
                 struct recital *recital, struct error *error)
{
    struct rejections rejections;
    *recital = (struct recital){.match = MATCH_NONE};
    bool ok = rejections_at(node, &lookup->subject, &rejections, error);
    for (int i = 0; ok && !recital->text && i < MAX_SELECTIONS; i++) {
        struct consultation now = {memo, node, lookup, memo_stamp(memo, node)};
        struct selection selection;
        ok = winner_index_select(node, lookup, &rejections, &selection, error);
        if (!ok || !selection.key_id)
            break;
        ok = recite(&now, &selection, &rejections, recital, error);
    }
    free(rejections.ids);
    return ok;
}
