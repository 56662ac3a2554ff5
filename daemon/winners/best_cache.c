#include "daemon/winners/best_cache.h"

#include <stdio.h>
#include <stdlib.h>
#include <xxhash.h>

#include "daemon/store/peak_store.h"
#include "daemon/winners/winner_index.h"
#include "tuner/base/json_read.h"
#include "tuner/base/memory_cache.h"
#include "tuner/catalog/checks.h"
#include "tuner/device/dependencies.h"

enum { MAX_CACHE_BYTES = 32 << 20 };

static const double library_check_s = 1;

struct best_cache {
    struct memory_cache *replies;
    _Atomic double libraries_due_s;
    atomic_uint_fast64_t libraries_revision;
};

/* All that a printed reply depends on. The revisions must be taken before the store is read. */
struct best_reply_key {
    int64_t key_id;
    uint64_t candidate;
    int64_t timed_dims[MAX_DIMS]; /* A span's candidate has many timings. */
    const struct device *device;  /* Devices that are alike share winners, but not their driver. */
    struct store *store;
    uint64_t store_revision, catalog_version, libraries_revision;
};

/* The part of a reply that does not depend on the shape that is asked for. */
struct best_reply {
    struct cache_item item;
    struct best_reply_key key;
    struct arena arena;
    size_t bytes;       /* about what the arena holds */
    const char *winner; /* a JSON object */
    double time_us;
    struct best_reply_tie *ties;
    size_t tie_count;
};

struct best_reply_tie {
    const char *text; /* a JSON object */
    uint64_t candidate;
    struct shape_constraints terms;
};

cJSON *wire_winner(const struct winner *winner, const struct problem *problem)
{
    cJSON *object = wire_timing(winner->kernel, winner->library, &winner->config, winner->time_us,
                                winner->samples, problem);
    json_put_real(object, "speedup_vs_default", winner->speedup_vs_default);
    json_put_boolean(object, "noisy", winner->noisy);
    if (winner->job_id)
        json_put_integer(object, "job", winner->job_id);
    else
        json_put_raw(object, "job", "null");
    json_put_boolean(object, "imported", winner->origin[0] != '\0');
    json_put_string(object, "measured_at", winner->measured_at);
    json_put(object, "measured_with", wire_provenance(&winner->provenance));
    return object;
}

/* Prints and deletes the object. */
static const char *keep_text(struct best_reply *reply, cJSON *object, struct error *error)
{
    char *text = json_print(object, error);
    const char *kept = text ? arena_text(&reply->arena, text, error) : NULL;
    reply->bytes += kept ? strlen(kept) : 0;
    free(text);
    return kept;
}

static bool keep_ties(struct best_reply *reply, const struct subject *tuned,
                      const struct winner *winner, struct error *error)
{
    struct facts facts = device_facts(tuned->device, &tuned->conditions);
    cJSON *list = allocated(cJSON_Parse(winner->ties), error);
    size_t count = (size_t)cJSON_GetArraySize(list);
    bool ok = list && (reply->ties = arena_array(&reply->arena, count, sizeof *reply->ties, error));
    for (cJSON *item = ok ? list->child : NULL, *next; ok && item; item = next) {
        next = item->next;
        const char *name = cJSON_GetStringValue(json_member(item, "kernel"));
        struct candidate candidate = {
            .kernel = name ? catalog_kernel(tuned->problem.op->catalog, name, NULL, NULL) : NULL};
        if (!candidate.kernel ||
            !config_from_json(json_member(item, "config"), &candidate.config, &(struct error){0}))
            continue;
        struct best_reply_tie *tie = &reply->ties[reply->tie_count++];
        tie->candidate = candidate_id(name, &candidate.config);
        ok = candidate_shape_constraints(&candidate, &tuned->problem, &facts, &reply->arena,
                                         &tie->terms, error) &&
             (tie->text = keep_text(reply, cJSON_DetachItemViaPointer(list, item), error));
        reply->bytes += sizeof *tie + tie->terms.knob_count * sizeof *tie->terms.knobs;
    }
    cJSON_Delete(list);
    return ok;
}

/* Today's checks can be described only for the op as it is today. */
static struct label describe_checks(const struct subject *tuned, const struct winner *winner,
                                    const struct kernel *kernel)
{
    struct provenance now;
    if (winner->provenance.checks < CHECKS_VERSION)
        return (struct label){
            "Only against the weaker checks of an earlier release, on reals between -1 and 1 and "
            "small integers: tune it again."};
    if (winner->provenance.checks > CHECKS_VERSION)
        return (struct label){"Against the checks of a later release."};
    if (!kernel || !device_provenance(tuned->device, kernel, &now, &(struct error){0}) ||
        strcmp(now.source, winner->provenance.source) != 0)
        return (struct label){
            "Against the op's reference, but with a source that is not the one installed here: "
            "tune it again."};
    return checks_describe(&tuned->problem);
}

static bool keep_winner(struct best_reply *reply, const struct subject *tuned,
                        const struct winner *winner, struct error *error)
{
    struct candidate candidate;
    double roofline_us = 0;
    if (!store_roofline_time(reply->key.store, tuned, &roofline_us, error))
        return false;
    cJSON *object = wire_winner(winner, &tuned->problem);
    wire_put_roofline(object, winner->time_us.median, roofline_us);
    json_put_string(object, "stale", winner_examine(tuned, winner, &candidate));
    json_put_string(object, "checked", describe_checks(tuned, winner, candidate.kernel).text);
    return (reply->winner = keep_text(reply, object, error)) &&
           keep_ties(reply, tuned, winner, error);
}

static bool reply_matches(const struct cache_item *item, const void *query)
{
    const struct best_reply_key *own = &((const struct best_reply *)item)->key, *key = query;
    return own->key_id == key->key_id && own->candidate == key->candidate &&
           own->device == key->device &&
           memcmp(own->timed_dims, key->timed_dims, sizeof key->timed_dims) == 0;
}

static void set_selection(struct best_reply_key *key, const struct selected_winner *selected)
{
    key->key_id = selected->key_id;
    key->candidate = selected->candidate;
    memcpy(key->timed_dims, selected->tuned_for.dims, sizeof key->timed_dims);
}

static uint64_t hash_of(const struct best_reply_key *key)
{
    return XXH3_64bits_withSeed(key->timed_dims, sizeof key->timed_dims, (uint64_t)key->key_id);
}

static bool reply_is_current(const struct cache_item *item, const void *query)
{
    const struct best_reply_key *own = &((const struct best_reply *)item)->key, *key = query;
    return own->catalog_version == key->catalog_version &&
           own->libraries_revision == key->libraries_revision &&
           !store_may_have_changed(own->store, own->key_id, own->store_revision);
}

static void reply_free(struct cache_item *item)
{
    arena_free(&((struct best_reply *)item)->arena);
    free(item);
}

struct best_cache *best_cache_create(struct error *error)
{
    static const struct cache_item_type type = {reply_matches, reply_is_current, reply_free};
    struct best_cache *cache = allocated(calloc(1, sizeof *cache), error);
    if (!cache || (cache->replies = memory_cache_create(&type, MAX_CACHE_BYTES, error)))
        return cache;
    free(cache);
    return NULL;
}

void best_cache_free(struct best_cache *cache)
{
    if (cache)
        memory_cache_free(cache->replies);
    free(cache);
}

/* To check the libraries and headers takes a stat of each, so only one request in a second does. */
static uint64_t libraries_revision(struct best_cache *cache, const struct node *node)
{
    double now_s = clock_monotonic_s(), due_s = cache->libraries_due_s;
    if (now_s >= due_s &&
        atomic_compare_exchange_strong(&cache->libraries_due_s, &due_s, now_s + library_check_s))
        cache->libraries_revision = dependency_cache_revision(node->host->dependencies);
    return cache->libraries_revision;
}

/* Prints the winner and adds it to the cache. The caller releases the reply. */
static struct best_reply *add_reply(struct best_cache *cache, const struct best_reply_key *key,
                                    const struct lookup *lookup,
                                    const struct selected_winner *selected, struct error *error)
{
    struct subject tuned = {selected->tuned_for, key->device, lookup->subject.conditions};
    struct best_reply *reply = NULL;
    if (!kernel_may_be_examined(key->device, winner_kernel(&tuned, selected->winner),
                                lookup->is_quick, error) ||
        !(reply = allocated(calloc(1, sizeof *reply), error)))
        return NULL;
    reply->key = *key;
    reply->time_us = selected->winner->time_us.median;
    set_selection(&reply->key, selected);
    if (!keep_winner(reply, &tuned, selected->winner, error)) {
        reply_free(&reply->item);
        return NULL;
    }
    memory_cache_add(cache->replies, hash_of(&reply->key), &reply->item,
                     sizeof *reply + reply->bytes);
    return reply;
}

/* Gives the reply of the selected winner, which the caller releases. If that is not in the cache,
 * the look-up is made anew, and may select another winner or none. */
static bool hold_reply(struct best_cache *cache, const struct node *node,
                       const struct lookup *lookup, struct selected_winner *selected,
                       struct best_reply **reply, struct error *error)
{
    struct best_reply_key key = {.device = lookup->subject.device,
                                 .store = node->store,
                                 .store_revision = store_revision(node->store),
                                 .catalog_version = lookup->subject.problem.op->catalog->version,
                                 .libraries_revision = libraries_revision(cache, node)};
    set_selection(&key, selected);
    *reply = (struct best_reply *)memory_cache_find(cache->replies, hash_of(&key), &key);
    if (*reply)
        return true;
    struct arena arena = {0};
    bool ok = lookup_answer(node, lookup, &arena, selected, error) &&
              (!selected->winner || (*reply = add_reply(cache, &key, lookup, selected, error)));
    arena_free(&arena);
    return ok;
}

/* Adds to the winner what depends on the look-up. That includes the ties, which must pass its
 * filters, and be legal and not rejected for its shape. */
static char *print_reply(const struct best_reply *reply, const struct lookup *lookup,
                         const struct selected_winner *selected,
                         const struct rejections *rejections, struct error *error)
{
    const struct subject *asked = &lookup->subject;
    struct facts facts = device_facts(asked->device, &asked->conditions);
    const struct problem *tuned_for = &selected->tuned_for;
    bool is_exact = !selected->span.op && problem_equal(tuned_for, &asked->problem);
    cJSON *object = cJSON_CreateObject();
    wire_put_subject(object, asked);
    json_put_string(object, "match", is_exact ? "exact" : "nearest");
    if (!is_exact)
        json_put(object, "tuned_for", wire_problem(tuned_for));
    if (selected->span.op && selected_winner_covers(selected, &asked->problem)) {
        wire_put_span(object, &selected->span);
        json_put_real(object, "expected_us",
                      reply->time_us * problem_effort(&asked->problem) / problem_effort(tuned_for));
    }
    cJSON *ties = json_put_list(object, "ties");
    for (size_t i = 0; i < reply->tie_count; i++) {
        const struct best_reply_tie *tie = &reply->ties[i];
        if (shape_constraints_hold(&tie->terms, &asked->problem, &facts) &&
            lookup_admits(lookup, tie->terms.kernel->name, tie->terms.kernel->library) &&
            !rejections_have(rejections, tie->candidate))
            json_put_raw(ties, NULL, tie->text);
    }
    /* The two objects are joined into one: a comma replaces the braces between them. */
    char *rest = json_print(object, error), *text = NULL;
    if (rest &&
        asprintf(&text, "%.*s,%s", (int)strlen(reply->winner) - 1, reply->winner, rest + 1) < 0)
        text = allocated(NULL, error);
    free(rest);
    return text;
}

bool best_cache_answer(struct best_cache *cache, const struct node *node,
                       const struct lookup *lookup, char **text, enum match *match,
                       struct error *error)
{
    struct rejections rejections;
    struct selected_winner selected;
    struct best_reply *reply = NULL;
    *text = NULL;
    *match = MATCH_NONE;
    bool ok = rejections_at(node, &lookup->subject, lookup->is_quick, &rejections, error) &&
              winner_index_select(node, lookup, &rejections, &selected, error) &&
              (!selected.key_id || hold_reply(cache, node, lookup, &selected, &reply, error));
    if (reply) {
        ok = (*text = print_reply(reply, lookup, &selected, &rejections, error)) != NULL;
        *match = !selected_winner_covers(&selected, &lookup->subject.problem) ? MATCH_NEAREST
                 : selected.span.op                                           ? MATCH_SPAN
                                                                              : MATCH_EXACT;
        memory_cache_release(cache->replies, &reply->item);
    }
    free(rejections.ids);
    return ok;
}
