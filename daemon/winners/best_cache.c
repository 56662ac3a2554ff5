#include "daemon/winners/best_cache.h"

#include <stdlib.h>

#include "daemon/store/peak_store.h"
#include "daemon/winners/winner_index.h"
#include "tuner/base/json_read.h"
#include "tuner/base/memory_cache.h"
#include "tuner/catalog/checks.h"
#include "tuner/device/dependencies.h"

enum { MAX_CACHE_BYTES = 32 << 20 };

/* The arena and malloc add about this many bytes to each piece of a reply. */
enum { PIECE_OVERHEAD = 32 };

static const double library_check_s = 1;

struct best_cache {
    struct memory_cache *replies;
    _Atomic double libraries_due_s;
    atomic_uint_fast64_t libraries_revision;
};

/* All that a printed reply depends on. The revisions must be taken before the store is read. */
struct best_reply_key {
    int64_t key_id;
    /* Devices that are alike share their winners, but not their name. */
    const struct device *device;
    uint64_t candidate;
    bool is_of_one_kernel, libraries; /* the look-up's filters, which the ties must pass */
    struct store *store;
    uint64_t store_revision, catalog_version, libraries_revision;
};

/* One tuned shape's part of the reply, for that shape and for those near it. Each text is the
 * members of a JSON object, without the braces. */
struct best_reply {
    struct cache_item item;
    struct best_reply_key key;
    struct arena arena;
    size_t bytes;       /* about what the arena holds */
    const char *winner; /* NULL if it was replaced just after it was selected */
    const char *exact_match, *problem;
    struct best_reply_tie *ties;
    size_t tie_count;
};

/* Whether a tie is listed depends on the shape that is asked for. */
struct best_reply_tie {
    const char *text;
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

/* Prints and deletes an object, and keeps what stands between its braces. */
static const char *keep_members(struct best_reply *reply, cJSON *object, struct error *error)
{
    char *text = json_print(object, error);
    if (!text)
        return NULL;
    size_t length = strlen(text);
    text[length - 1] = '\0';
    const char *members = arena_text(&reply->arena, text + 1, error);
    reply->bytes += length + PIECE_OVERHEAD;
    free(text);
    return members;
}

static bool keep_terms(struct best_reply *reply, const struct subject *tuned,
                       const struct candidate *candidate, struct shape_constraints *terms,
                       struct error *error)
{
    struct facts facts = device_facts(tuned->device, &tuned->conditions);
    bool ok = candidate_shape_constraints(candidate, &tuned->problem, &facts, &reply->arena, terms,
                                          error);
    reply->bytes += terms->knob_count * sizeof *terms->knobs + PIECE_OVERHEAD;
    return ok;
}

/* Keeps the winner's ties that pass the look-up's filters. */
static bool keep_ties(struct best_reply *reply, const struct lookup *lookup,
                      const struct winner *winner, struct error *error)
{
    cJSON *list = allocated(cJSON_Parse(winner->ties), error);
    size_t count = (size_t)cJSON_GetArraySize(list);
    bool ok = list && (reply->ties = arena_array(&reply->arena, count, sizeof *reply->ties, error));
    reply->bytes += count * sizeof *reply->ties + PIECE_OVERHEAD;
    for (cJSON *item = ok ? list->child : NULL, *next; ok && item; item = next) {
        next = item->next;
        const char *name = cJSON_GetStringValue(json_member(item, "kernel"));
        struct candidate candidate = {
            .kernel = name ? catalog_kernel(lookup->subject.problem.op->catalog, name, NULL, NULL)
                           : NULL};
        struct error ignored;
        if (!candidate.kernel || !lookup_admits(lookup, name, candidate.kernel->library) ||
            !config_from_json(json_member(item, "config"), &candidate.config, &ignored))
            continue;
        struct best_reply_tie *tie = &reply->ties[reply->tie_count++];
        tie->candidate = candidate_id(name, &candidate.config);
        ok = keep_terms(reply, &lookup->subject, &candidate, &tie->terms, error) &&
             (tie->text = keep_members(reply, cJSON_DetachItemViaPointer(list, item), error));
    }
    cJSON_Delete(list);
    return ok;
}

static cJSON *wire_match(const struct subject *asked, const char *match)
{
    cJSON *object = cJSON_CreateObject();
    wire_put_subject(object, asked);
    json_put_string(object, "match", match);
    return object;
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

static bool keep_winner(struct best_reply *reply, const struct node *node,
                        const struct subject *tuned, const struct winner *winner,
                        struct error *error)
{
    struct candidate candidate;
    double roofline_us = 0;
    if (!store_roofline_time(node->store, tuned, &roofline_us, error))
        return false;
    cJSON *object = wire_winner(winner, &tuned->problem);
    wire_put_roofline(object, winner->time_us.median, roofline_us);
    json_put_string(object, "stale", winner_examine(tuned, winner, &candidate));
    json_put_string(object, "checked", describe_checks(tuned, winner, candidate.kernel).text);
    return (reply->winner = keep_members(reply, object, error)) &&
           (reply->exact_match = keep_members(reply, wire_match(tuned, "exact"), error)) &&
           (reply->problem = keep_members(reply, wire_problem(&tuned->problem), error));
}

static bool reply_matches(const struct cache_item *item, const void *query)
{
    const struct best_reply_key *own = &((const struct best_reply *)item)->key, *key = query;
    return own->key_id == key->key_id && own->device == key->device &&
           own->candidate == key->candidate && own->is_of_one_kernel == key->is_of_one_kernel &&
           own->libraries == key->libraries;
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

/* Finds the reply in the cache, or prints and adds it. The caller releases it. */
static struct best_reply *hold_reply(struct best_cache *cache, const struct node *node,
                                     const struct lookup *lookup, struct selected_winner selected,
                                     struct error *error)
{
    struct best_reply_key key = {.key_id = selected.key_id,
                                 .device = lookup->subject.device,
                                 .candidate = selected.candidate,
                                 .is_of_one_kernel = lookup->kernel != NULL,
                                 .libraries = lookup->libraries,
                                 .store = node->store,
                                 .store_revision = store_revision(node->store),
                                 .catalog_version = lookup->subject.problem.op->catalog->version,
                                 .libraries_revision = libraries_revision(cache, node)};
    uint64_t hash = (uint64_t)key.key_id;
    struct best_reply *reply = (struct best_reply *)memory_cache_find(cache->replies, hash, &key);
    if (reply || !(reply = allocated(calloc(1, sizeof *reply), error)))
        return reply;
    reply->key = key;
    struct subject tuned = {selected.tuned_for, key.device, lookup->subject.conditions};
    struct arena arena = {0};
    bool ok = lookup_read(node, lookup, &selected, &arena, error) &&
              (!selected.winner ||
               (kernel_may_be_examined(key.device, winner_kernel(&tuned, selected.winner),
                                       lookup->is_quick, error) &&
                keep_winner(reply, node, &tuned, selected.winner, error) &&
                keep_ties(reply, lookup, selected.winner, error)));
    arena_free(&arena);
    if (ok)
        memory_cache_add(cache->replies, hash, &reply->item, sizeof *reply + reply->bytes);
    else
        reply_free(&reply->item);
    return ok ? reply : NULL;
}

static char *write_object(char *end, const char *members)
{
    return stpcpy(stpcpy(stpcpy(end, "{"), members), "}");
}

/* Writes the ties that are legal for the shape asked, and not rejected for it. */
static char *write_ties(char *end, const struct best_reply *reply, const struct subject *asked,
                        const struct rejections *rejections)
{
    struct facts facts = device_facts(asked->device, &asked->conditions);
    const char *first = end = stpcpy(end, ",\"ties\":[");
    for (const struct best_reply_tie *tie = reply->ties; tie < reply->ties + reply->tie_count;
         tie++)
        if (shape_constraints_hold(&tie->terms, &asked->problem, &facts) &&
            !rejections_have(rejections, tie->candidate))
            end = write_object(end == first ? end : stpcpy(end, ","), tie->text);
    return stpcpy(end, "]");
}

static char *print_reply(const struct best_reply *reply, const struct subject *asked, bool is_exact,
                         const struct rejections *rejections, struct error *error)
{
    char *nearest = NULL;
    if (!is_exact && !(nearest = json_print(wire_match(asked, "nearest"), error)))
        return NULL;
    /* `bytes` counts PIECE_OVERHEAD for each piece, which is more than the punctuation between
     * them. */
    char *text = allocated(malloc(reply->bytes + (nearest ? strlen(nearest) : 0)), error);
    if (text) {
        char *end = stpcpy(stpcpy(stpcpy(text, "{"), reply->winner), ",");
        if (nearest) {
            end = mempcpy(end, nearest + 1, strlen(nearest) - 2);
            end = write_object(stpcpy(end, ",\"tuned_for\":"), reply->problem);
        } else {
            end = stpcpy(end, reply->exact_match);
        }
        stpcpy(write_ties(end, reply, asked, rejections), "}");
    }
    free(nearest);
    return text;
}

bool best_cache_answer(struct best_cache *cache, const struct node *node,
                       const struct lookup *lookup, char **text, enum match *match,
                       struct error *error)
{
    const struct subject *asked = &lookup->subject;
    struct rejections rejections;
    *text = NULL;
    *match = MATCH_NONE;
    bool ok = rejections_at(node, asked, lookup->is_quick, &rejections, error);
    for (int i = 0; ok && !*text && i < MAX_SELECTIONS; i++) {
        struct selected_winner selected;
        ok = winner_index_select(node, lookup, &rejections, &selected, error);
        if (!ok || !selected.key_id)
            break;
        bool is_exact = problem_equal(&selected.tuned_for, &asked->problem);
        struct best_reply *reply = hold_reply(cache, node, lookup, selected, error);
        ok = reply &&
             (!reply->winner || (*text = print_reply(reply, asked, is_exact, &rejections, error)));
        if (*text)
            *match = is_exact ? MATCH_EXACT : MATCH_NEAREST;
        if (reply)
            memory_cache_release(cache->replies, &reply->item);
    }
    free(rejections.ids);
    return ok;
}
