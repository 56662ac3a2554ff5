/* /changes, from which the nodes that have this one as their upstream learn its winners. */
#include <stdlib.h>

#include "daemon/http/route.h"
#include "daemon/store/change_store.h"
#include "daemon/winners/ranking_line.h"

/* A page is short, so that many nodes may ask at once. */
enum { PAGE_WINNERS = 32 };

struct changes_reply {
    char here[ORIGIN_SIZE];
    cJSON *winners;
};

static bool list_ranking(void *context, const struct ranking *ranking, struct error *error)
{
    const struct changes_reply *changes = context;
    char *line = ranking_line_write(ranking, changes->here, error);
    bool ok = line != NULL;
    if (ok)
        json_put_raw(changes->winners, NULL, line);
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
    struct changes_reply changes = {.winners = json_put_list(reply->json, "winners")};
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
