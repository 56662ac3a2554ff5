#include "daemon/upstream/learn.h"

#include <inttypes.h>
#include <stdlib.h>

#include "daemon/core/log.h"
#include "daemon/store/change_store.h"
#include "daemon/transfer/transfer.h"
#include "daemon/winners/winner_index.h"
#include "daemon/winners/winner_update.h"
#include "tuner/catalog/checks.h"

struct learning {
    const struct node *node;
    struct link *link;
    char here[ORIGIN_SIZE];
    char *devices; /* JSON */
    struct digest freshness_hash;
    struct bookmark bookmark;
    const cJSON *page; /* the one in hand */
    bool may_probe;
    struct import_counts counts;
};

static bool repeats_a_model(const struct devices *devices, size_t index)
{
    return index > 0 &&
           strcmp(devices->items[index].identity, devices->items[index - 1].identity) == 0;
}

static char *list_models(const struct devices *devices, struct error *error)
{
    cJSON *list = cJSON_CreateArray();
    for (size_t i = 0; i < devices->count; i++) {
        if (!repeats_a_model(devices, i))
            json_put_string(list, NULL, devices->items[i].identity);
        if (*devices->items[i].former_identity)
            json_put_string(list, NULL, devices->items[i].former_identity);
    }
    return json_print(list, error);
}

/* Hashes what decides which winners are wanted, and which are fresh. When that changes all are
 * read again, as one that lost to this node's own for being stale may now beat it. */
static struct digest hash_freshness(const struct node *node)
{
    const struct catalog *catalog = node_hold_catalog(node);
    struct digest digest = {0};
    char checks[16];
    text_format(checks, sizeof checks, "%d", CHECKS_VERSION);
    digest_add(&digest, checks);
    for (size_t d = 0; d < node->devices->count; d++) {
        const struct device *device = &node->devices->items[d];
        if (repeats_a_model(node->devices, d))
            continue;
        digest_add(&digest, device->identity);
        for (size_t k = 0; k < catalog->kernel_count; k++) {
            struct provenance now;
            if (!device_provenance(device, catalog->kernels[k], &now, &(struct error){0}))
                continue;
            const char *const parts[] = {now.source, now.compiler, now.libraries, now.driver};
            for (size_t i = 0; i < LENGTH(parts); i++)
                digest_add(&digest, parts[i]);
        }
    }
    catalog_free(catalog);
    return digest;
}

static cJSON *fetch_page(const struct learning *learning, struct error *error)
{
    char after[32];
    text_format(after, sizeof after, "%" PRId64, learning->bookmark.serial);
    cJSON *query = cJSON_CreateObject(), *page = NULL;
    if (allocated(cJSON_AddStringToObject(query, "after", after), error) &&
        allocated(cJSON_AddStringToObject(query, "devices", learning->devices), error))
        page = link_call(learning->link, "/changes", query, NULL, "winners", error);
    cJSON_Delete(query);
    return page;
}

static bool read_serial(const cJSON *page, const char *key, int64_t least, int64_t *serial,
                        struct error *error)
{
    const cJSON *json = json_require(page, key, "7", error);
    return json && json_integer(json, key, least, JSON_MAX_INTEGER, serial, error);
}

/* A page that is not the last must move on, or it would be asked for without end. */
static bool read_page(const cJSON *page, int64_t after, struct bookmark *next, int64_t *latest,
                      struct error *error)
{
    const char *id = NULL;
    const cJSON *json = json_require(page, "node", "\"ID\"", error);
    return json && json_string(json, "node", &id, error) &&
           (text_copy(next->upstream, sizeof next->upstream, id) ||
            fail_mismatch(error, json, "node", "a node's id")) &&
           read_serial(page, "latest", 0, latest, error) &&
           read_serial(page, "through", *latest > after ? after + 1 : 0, &next->serial, error);
}

static bool merge_winners(struct connection *writer, void *context, struct error *error)
{
    struct learning *learning = context;
    const cJSON *lists[] = {json_member(learning->page, "winners"),
                            json_member(learning->page, "spans")};
    learning->counts = (struct import_counts){0};
    for (size_t i = 0; i < LENGTH(lists); i++)
        for (const cJSON *line = json_first(lists[i]); line; line = json_next(lists[i], line))
            if (!transfer_merge(learning->node, learning->here, writer, line, learning->may_probe,
                                &learning->counts, error))
                return fail_at(error, "one of its winners");
    return true;
}

static bool take_page(struct learning *learning, const cJSON *page, bool *is_last,
                      struct error *error)
{
    const struct bookmark *old = &learning->bookmark;
    struct learned_page learned_page = {.freshness_hash = learning->freshness_hash.hex,
                                        .merge = merge_winners,
                                        .context = learning};
    int64_t latest = 0;
    if (!read_page(page, old->serial, &learned_page.bookmark, &latest, error))
        return fail_at(error, "its reply");
    bool is_new = strcmp(old->upstream, learned_page.bookmark.upstream) != 0;
    learned_page.has_lost_winners = *old->upstream && (is_new || latest < old->serial);
    if (learned_page.has_lost_winners) {
        log_line("upstream: its database is another or an older one, so all is exchanged again");
        learned_page.bookmark.serial = 0;
    }
    if (is_new && strcmp(learned_page.bookmark.upstream, learning->here) == 0)
        log_line("upstream: it is this honed, or has a copy of its database");
    *is_last = learned_page.bookmark.serial >= latest;
    if (!is_new && !learned_page.has_lost_winners && learned_page.bookmark.serial == old->serial)
        return true;
    learning->page = page;
    bool ok = node_has_disk_space(learning->node, error);
    while (ok && !store_learn(learning->node->store, &learned_page, error))
        ok = winner_update_probe(learning->node, &learning->may_probe, error);
    winner_index_follow(learning->node);
    learning->bookmark = learned_page.bookmark;
    return ok;
}

bool learn_changes(const struct node *node, struct link *link, atomic_ulong *learned,
                   struct error *error)
{
    struct learning learning = {node, link, .devices = list_models(node->devices, error),
                                .freshness_hash = hash_freshness(node)};
    bool ok = learning.devices && store_node_id(node->store, learning.here, error) &&
              store_bookmark(node->store, learning.freshness_hash.hex, &learning.bookmark, error);
    for (bool is_last = false; ok && !is_last && !deadline_cancelled(&link->deadline);) {
        cJSON *page = fetch_page(&learning, error);
        learning.counts = (struct import_counts){0};
        ok = page && take_page(&learning, page, &is_last, error);
        if (ok)
            *learned += (unsigned long)(learning.counts.added + learning.counts.replaced);
        cJSON_Delete(page);
    }
    free(learning.devices);
    return ok;
}
