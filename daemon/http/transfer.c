/* The routes that move winners: /export and /import; /provenance, which tells a client what in an
 * export is still current; and /changes, from which other nodes learn this one's winners. */
#include "daemon/transfer/transfer.h"

#include <inttypes.h>
#include <stdlib.h>

#include "daemon/core/json_forms.h"
#include "daemon/core/log.h"
#include "daemon/http/route.h"
#include "daemon/store/change_store.h"
#include "daemon/winners/ranking_line.h"

bool get_export(const struct http_request *request, struct http_reply *reply, struct error *error)
{
    reply->type = "application/x-ndjson";
    text_copy(reply->file_name, sizeof reply->file_name, "hone-winners.jsonl");
    struct export_cursor *cursor = transfer_begin_export(request->service->node->store, error);
    if (cursor)
        reply->stream = (struct http_stream){transfer_write_export, transfer_end_export, cursor};
    return cursor != NULL;
}

bool post_import(const struct http_request *request, struct http_reply *reply, struct error *error)
{
    const struct node *node = request->service->node;
    struct import_counts counts = {0};
    bool is_dry = false;
    if (!json_boolean(json_member(request->query, "dry_run"), "dry_run", &is_dry, error))
        return false;
    if (is_dry ? !transfer_check(node, request->body, request->body_length, request->stop, error)
               : !transfer_import(node, request->body, request->body_length, request->stop, &counts,
                                  error))
        return false;
    if (!is_dry)
        log_line("imported winners: %" PRId64 " added, %" PRId64 " replaced, %" PRId64 " kept",
                 counts.added, counts.replaced, counts.kept);
    reply->json = cJSON_CreateObject();
    json_put_integer(reply->json, "added", counts.added);
    json_put_integer(reply->json, "replaced", counts.replaced);
    json_put_integer(reply->json, "kept", counts.kept);
    json_put_integer(reply->json, "foreign", counts.foreign);
    return true;
}

static void put_kernels(cJSON *object, const struct catalog *catalog, const struct device *device)
{
    cJSON *kernels = json_put_object(object, "kernels");
    for (size_t i = 0; i < catalog->kernel_count; i++) {
        const struct kernel *kernel = catalog->kernels[i];
        struct provenance provenance;
        if (device_provenance(device, kernel, &provenance, &(struct error){0}))
            json_put(kernels, kernel->name, wire_provenance(&provenance));
    }
}

bool get_provenance(const struct http_request *request, struct http_reply *reply,
                    struct error *error)
{
    (void)error;
    const struct node *node = request->service->node;
    reply->json = cJSON_CreateObject();
    cJSON *list = json_put_list(reply->json, "devices");
    for (size_t i = 0; i < node->devices->count; i++) {
        const struct device *device = &node->devices->items[i];
        cJSON *object = json_put_object(list, NULL);
        json_put_string(object, "name", device->name);
        json_put_string(object, "identity", device->identity);
        if (*device->former_identity)
            json_put_string(object, "former_identity", device->former_identity);
        put_kernels(object, request->catalog, device);
    }
    return true;
}

/* A page is short, so that many nodes may ask at once. */
enum { PAGE_WINNERS = 32 };

struct changes_reply {
    char here[ORIGIN_SIZE];
    cJSON *winners, *spans; /* They are apart, as version 0.1 could not read a span. */
};

static bool list_ranking(void *context, const struct ranking *ranking, struct error *error)
{
    const struct changes_reply *changes = context;
    char *line = ranking_line_write(ranking, changes->here, error);
    bool ok = line != NULL;
    if (ok)
        json_put_raw(ranking->winners->selector ? changes->spans : changes->winners, NULL, line);
    free(line);
    return ok;
}

/* Prints the query's list of devices as strict JSON, which the caller frees. Leaves `devices` NULL
 * if the query has none. */
static bool read_devices(const cJSON *json, char **devices, struct error *error)
{
    if (!json)
        return true;
    cJSON *given = cJSON_ParseWithOpts(json->valuestring, NULL, true), *list = cJSON_CreateArray();
    bool ok = cJSON_IsArray(given);
    for (const cJSON *item = json_first(given); ok && item; item = item->next)
        if ((ok = cJSON_IsString(item)))
            json_put_string(list, NULL, item->valuestring);
    cJSON_Delete(given);
    return (*devices = json_print(list, error)) &&
           (ok || fail_mismatch(error, json, "devices",
                                "a JSON list of identities, as GET /provenance gives them"));
}

bool get_changes(const struct http_request *request, struct http_reply *reply, struct error *error)
{
    struct store *store = request->service->node->store;
    reply->json = cJSON_CreateObject();
    struct changes_reply changes = {.winners = json_put_list(reply->json, "winners"),
                                    .spans = json_put_list(reply->json, "spans")};
    struct change_page page = {.most = PAGE_WINNERS, .visit = list_ranking, .context = &changes};
    char *devices = NULL;
    bool ok = json_integer(json_member(request->query, "after"), "after", 0, JSON_MAX_INTEGER,
                           &page.after, error) &&
              read_devices(json_member(request->query, "devices"), &devices, error) &&
              store_node_id(store, changes.here, error) &&
              store_latest_serial(store, &page.until, error) &&
              store_changes(store, devices, &page, error);
    free(devices);
    json_put_string(reply->json, "node", changes.here);
    json_put_integer(reply->json, "through", page.through);
    json_put_integer(reply->json, "latest", page.until);
    return ok;
}
