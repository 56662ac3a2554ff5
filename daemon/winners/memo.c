#include "daemon/winners/memo.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <xxhash.h>

#include "tuner/device/dependencies.h"

enum { BUCKETS = 1 << 15, MAX_BYTES = 32 << 20 };

static const double library_check_s = 1;

struct card_key {
    struct subject tuned; /* devices that are alike share their winners, but not their name */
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
    struct recital *recital;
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

struct stamp memo_stamp(struct memo *memo, const struct node *node)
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

bool receipt_holds(const struct receipt *receipt, const struct node *node, const struct stamp *now)
{
    return receipt->stamp.edition == now->edition && receipt->stamp.libraries == now->libraries &&
           !store_may_have_changed(node->store, receipt->key_id, receipt->stamp.revision);
}

static bool has_key(const struct entry *entry, const struct card_key *key)
{
    return subject_equal(&entry->key.tuned, &key->tuned) && entry->key.kernel == key->kernel &&
           entry->key.libraries == key->libraries;
}

static struct card_key key_at(const struct lookup *lookup, const struct problem *shape)
{
    return (struct card_key){{*shape, lookup->subject.device, lookup->subject.conditions},
                             lookup->kernel,
                             lookup->libraries};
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

static struct entry *hold_card(const struct consultation *now, const struct tuned_shape *shape,
                               struct error *error)
{
    const struct lookup *lookup = now->lookup;
    struct card_key key = key_at(lookup, &shape->problem);
    struct entry *entry = recall(now, &key);
    if (entry || !(entry = allocated(malloc(sizeof *entry), error)))
        return entry;
    *entry = (struct entry){.holders = 1, .key = key, .receipt = {shape->key_id, now->stamp}};
    if (!card_draw(&entry->card, now->node, lookup, &shape->problem, error)) {
        release(entry);
        return NULL;
    }
    keep(now->memo, entry);
    return entry;
}

/* Releases the entry. */
static bool answer_from(struct consultation *now, struct entry *entry, bool *is_taken,
                        struct error *error)
{
    const struct subject *asked = &now->lookup->subject;
    const struct card *card = &entry->card;
    *is_taken = card_serves(card, asked);
    if (*is_taken) {
        bool is_exact = problem_equal(&card->tuned_for, &asked->problem);
        *now->recital = (struct recital){is_exact ? MATCH_EXACT : MATCH_NEAREST,
                                         card_print(card, asked, error)};
    }
    release(entry);
    return !*is_taken || now->recital->text;
}

static bool take_card(void *context, const struct tuned_shape *shape, bool *is_taken,
                      struct error *error)
{
    struct entry *entry = hold_card(context, shape, error);
    return entry && answer_from(context, entry, is_taken, error);
}

bool memo_answer(struct memo *memo, const struct node *node, const struct lookup *lookup,
                 struct recital *recital, struct error *error)
{
    struct consultation now = {memo, node, lookup, memo_stamp(memo, node), recital};
    *recital = (struct recital){.match = MATCH_NONE};
    /* A shape that has a card of its own needs no search. */
    struct card_key key = key_at(lookup, &lookup->subject.problem);
    struct entry *own = recall(&now, &key);
    bool is_taken = false;
    return (!own || answer_from(&now, own, &is_taken, error)) &&
           (is_taken || lookup_walk(node, lookup, take_card, &now, error));
}
