/* A file is imported into an empty store. Its winners must then survive an export and a second
 * import unchanged, and /best and /best/source must cope with them. */
#include <stdlib.h>

#include "daemon/http/route.h"
#include "daemon/store/query.h"
#include "daemon/transfer/transfer.h"
#include "daemon/winners/best_cache.h"
#include "daemon/winners/winner_index.h"
#include "tests/fuzz/fuzz.h"

static char *export_all(const struct node *node)
{
    struct error error;
    char *text = NULL;
    size_t length = 0;
    struct export_cursor *cursor = transfer_begin_export(node->store, &error);
    FILE *out = text_stream_open(&text, &length);
    require(cursor && out);
    for (bool is_last = false; !is_last;)
        require_success(transfer_write_export(cursor, out, &is_last, &error), &error);
    transfer_end_export(cursor);
    require(text_stream_close(out, &text));
    return text;
}

static void require_round_trip(const struct node *node, const atomic_bool *stop)
{
    struct import_counts counts;
    struct error error;
    char *first = export_all(node);
    require_success(transfer_import(node, first, strlen(first), stop, &counts, &error), &error);
    char *second = export_all(node);
    require(counts.added == 0 && counts.replaced == 0 && strcmp(first, second) == 0);
    free(first);
    free(second);
}

static void ask(const struct node *node, handler *handle)
{
    struct error error;
    struct service service = {.node = node,
                              .misses = misses_create(node->store, &error),
                              .best_cache = best_cache_create(&error)};
    cJSON *query = cJSON_Parse(
        "{\"op\": \"twice\", \"n\": \"64\", \"device\": \"cpu\", \"max_threads\": \"1\"}");
    struct http_reply reply = {0};
    require(service.misses && service.best_cache && query);
    if (!handle(
            &(struct http_request){.service = &service, .catalog = fuzz_catalog(), .query = query},
            &reply, &error))
        require_refusal(&error);
    cJSON_Delete(query);
    cJSON_Delete(reply.json);
    free(reply.text);
    free(reply.printed_json);
    best_cache_free(service.best_cache);
    misses_free(service.misses);
}

static bool forget_winners(struct connection *writer, void *context, struct error *error)
{
    (void)context;
    return query_script(writer,
                        "DELETE FROM winner_history; DELETE FROM winners; DELETE FROM changes;"
                        " DELETE FROM winner_keys",
                        error);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct node *node = fuzz_node();
    struct device *cpu = &node->devices->items[0];
    text_copy(cpu->identity, sizeof cpu->identity, "this");
    char *text = fuzz_text(data, size);
    atomic_bool stop = false;
    struct import_counts counts;
    struct error error;
    if (!transfer_import(node, text, size, &stop, &counts, &error)) {
        require_refusal(&error);
    } else if (counts.added > 0) {
        require_round_trip(node, &stop);
        ask(node, get_best);
        ask(node, get_source);
        require_success(store_transact(node->store, forget_winners, NULL, &error) &&
                            winner_index_load(node, fuzz_catalog(), &error),
                        &error);
    }
    free(text);
    return 0;
}
