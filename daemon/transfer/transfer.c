#include "daemon/transfer/transfer.h"

#include <stdlib.h>

#include "daemon/store/query.h"
#include "daemon/transfer/line.h"
#include "daemon/winners/lookup.h"
#include "daemon/winners/winner_update.h"
#include "tuner/base/json_read.h"

static bool may_go_on(const atomic_bool *stop, struct error *error)
{
    return !atomic_load(stop) ||
           fail(error, ERROR_UNAVAILABLE, NULL, "honed is stopping: try again when it is back");
}

struct exporting {
    const atomic_bool *stop;
    char here[ORIGIN_SIZE];
    FILE *out;
};

static bool export_ranking(void *context, const struct ranking *ranking, struct error *error)
{
    const struct exporting *export = context;
    char *line = line_write(ranking, export->here, error);
    if (line)
        fprintf(export->out, "%s\n", line);
    bool ok = line && may_go_on(export->stop, error);
    free(line);
    return ok;
}

char *transfer_export(const struct node *node, const atomic_bool *stop, struct error *error)
{
    char *text = NULL;
    size_t length = 0;
    struct exporting export = {.stop = stop};
    if (!store_node_id(node->store, export.here, error) ||
        !(export.out = allocated(text_stream_open(&text, &length), error)))
        return NULL;
    bool ok = store_rankings(node->store, export_ranking, &export, error);
    if (!text_stream_close(export.out, &text))
        return allocated(NULL, error);
    if (ok)
        return text;
    free(text);
    return NULL;
}

struct importing {
    const struct node *node;
    const char *text;
    size_t length;
    const atomic_bool *stop;
    char here[ORIGIN_SIZE];
    struct connection *writer;
    struct import_counts *counts;
};

bool transfer_merge(const struct node *node, const char *here, struct connection *writer,
                    const cJSON *line, struct import_counts *counts, struct error *error)
{
    struct arena arena = {0};
    struct winner_offer offer = {0};
    enum winner_change change = WINNER_KEPT;
    bool ok = line_read(line, node->catalog, here, &arena, &offer.ranking, error) &&
              winner_update(node, here, writer, &offer, &change, error);
    counts->added += change == WINNER_ADDED;
    counts->replaced += change == WINNER_REPLACED;
    counts->kept += change == WINNER_KEPT;
    counts->foreign += ok && !winner_key_subject(node, &offer.ranking.key, &(struct subject){0});
    arena_free(&arena);
    return ok;
}

static bool import_line(void *context, const cJSON *json, size_t line, struct error *error)
{
    (void)line;
    struct importing *import = context;
    return may_go_on(import->stop, error) &&
           transfer_merge(import->node, import->here, import->writer, json, import->counts, error);
}

static bool import_lines(struct connection *writer, void *context, struct error *error)
{
    struct importing *import = context;
    import->writer = writer;
    return json_each_line(import->text, import->length, import_line, import, error);
}

bool transfer_import(const struct node *node, const char *text, size_t length,
                     const atomic_bool *stop, struct import_counts *counts, struct error *error)
{
    struct importing import = {node, text, length, stop, .counts = counts};
    *counts = (struct import_counts){0};
    return (node_has_disk_space(node, error) && store_node_id(node->store, import.here, error) &&
            store_transact(node->store, import_lines, &import, error)) ||
           fail_at(error, "nothing was imported");
}
