#include "daemon/transfer/transfer.h"

#include <stdlib.h>

#include "daemon/store/query.h"
#include "daemon/transfer/line.h"
#include "daemon/transfer/merge.h"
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

static bool import_ranking(struct importing *import, const struct ranking *offered,
                           struct arena *arena, struct error *error)
{
    struct ranking stored = {offered->key, NULL};
    struct merge merge;
    if (!store_read_ranking(import->writer, &stored, arena, error))
        return false;
    bool is_new = !stored.winners;
    if (!merge_rankings(import->node, import->here, &stored, offered, &merge, error))
        return false;
    import->counts->added += is_new;
    import->counts->replaced += !is_new && merge.reason;
    import->counts->kept += !merge.reason;
    return !merge.changed || store_write_ranking(import->writer, &stored, merge.reason, error);
}

static bool import_line(void *context, const cJSON *json, size_t line, struct error *error)
{
    (void)line;
    struct importing *import = context;
    struct arena arena = {0};
    struct ranking offered;
    bool ok = may_go_on(import->stop, error) &&
              line_read(json, import->node->catalog, import->here, &arena, &offered, error) &&
              import_ranking(import, &offered, &arena, error);
    arena_free(&arena);
    return ok;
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
