#include "daemon/transfer/transfer.h"

#include <dirent.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <sodium.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "daemon/core/log.h"
#include "daemon/store/query.h"
#include "daemon/winners/ranking_line.h"
#include "daemon/winners/winner_index.h"
#include "daemon/winners/winner_update.h"
#include "tuner/base/file.h"
#include "tuner/base/json_read.h"

/* An export's piece takes about a millisecond, and an import's transaction about ten. */
enum { LINES_IN_A_PIECE = 16, TRANSACTION_BYTES = 128 << 10 };

struct export_cursor {
    struct store *store;
    char here[ORIGIN_SIZE];
    int64_t *key_ids;
    size_t count, next;
    FILE *out;
};

struct export_cursor *transfer_begin_export(struct store *store, struct error *error)
{
    struct export_cursor *cursor = allocated(calloc(1, sizeof *cursor), error);
    if (!cursor)
        return NULL;
    cursor->store = store;
    if (store_node_id(store, cursor->here, error) &&
        store_key_ids(store, &cursor->key_ids, &cursor->count, error))
        return cursor;
    transfer_end_export(cursor);
    return NULL;
}

static bool export_ranking(void *context, const struct ranking *ranking, struct error *error)
{
    const struct export_cursor *cursor = context;
    char *line = ranking_line_write(ranking, cursor->here, error);
    bool ok = line != NULL;
    if (ok)
        fprintf(cursor->out, "%s\n", line);
    free(line);
    return ok;
}

bool transfer_write_export(void *cursor, FILE *out, bool *is_last, struct error *error)
{
    struct export_cursor *export = cursor;
    export->out = out;
    for (size_t end = MIN(export->count, export->next + LINES_IN_A_PIECE); export->next < end;)
        if (!store_ranking(export->store, export->key_ids[export->next++], export_ranking, export,
                           error))
            return false;
    *is_last = export->next == export->count;
    return true;
}

void transfer_end_export(void *cursor)
{
    free(((struct export_cursor *)cursor)->key_ids);
    free(cursor);
}

struct import_context {
    const struct node *node;
    const atomic_bool *stop;
    char here[ORIGIN_SIZE];
    const char *text; /* the lines of the transaction in hand */
    size_t length;
    struct connection *writer;
    bool may_probe;
    struct import_counts counts;
};

static bool may_go_on(const atomic_bool *stop, struct error *error)
{
    return !atomic_load(stop) || fail(error, ERROR_UNAVAILABLE, NULL, "honed is stopping");
}

static bool check_line(void *context, const cJSON *json, size_t line, struct error *error)
{
    (void)line;
    const struct import_context *import = context;
    struct arena arena = {0};
    struct ranking ranking;
    const struct catalog *catalog = node_hold_catalog(import->node);
    bool ok = may_go_on(import->stop, error) &&
              ranking_line_read(json, catalog, "", &arena, &ranking, error);
    catalog_free(catalog);
    arena_free(&arena);
    return ok;
}

bool transfer_check(const struct node *node, const char *text, size_t length,
                    const atomic_bool *stop, struct error *error)
{
    return json_each_line(text, length, check_line, &(struct import_context){node, .stop = stop},
                          error) ||
           fail_at(error, "nothing was imported");
}

bool transfer_merge(const struct node *node, const char *here, struct connection *writer,
                    const cJSON *line, bool may_probe, struct import_counts *counts,
                    struct error *error)
{
    struct arena arena = {0};
    struct winner_offer offer = {0};
    enum winner_change change = WINNER_KEPT;
    const struct catalog *catalog = node_hold_catalog(node);
    bool ok = ranking_line_read(line, catalog, here, &arena, &offer.ranking, error);
    if (ok)
        devices_update_identity(node->devices, offer.ranking.key.device);
    ok = ok && winner_update(node, here, writer, &offer, may_probe, &change, error);
    counts->added += change == WINNER_ADDED;
    counts->replaced += change == WINNER_REPLACED;
    counts->kept += change == WINNER_KEPT;
    counts->foreign +=
        ok && !winner_key_subject(node, catalog, &offer.ranking.key, &(struct subject){0});
    catalog_free(catalog);
    arena_free(&arena);
    return ok;
}

static bool import_line(void *context, const cJSON *json, size_t line, struct error *error)
{
    (void)line;
    struct import_context *import = context;
    return transfer_merge(import->node, import->here, import->writer, json, import->may_probe,
                          &import->counts, error);
}

static bool import_lines(struct connection *writer, void *context, struct error *error)
{
    struct import_context *import = context;
    import->writer = writer;
    return json_each_line(import->text, import->length, import_line, import, error);
}

static bool merge_text(const struct node *node, const char *text, size_t length,
                       const atomic_bool *stop, struct import_counts *counts, struct error *error)
{
    struct import_context import = {node, stop, .text = text};
    if (!store_node_id(node->store, import.here, error))
        return false;
    for (const char *end = text + length; import.text < end; import.text += import.length) {
        const char *least = import.text + MIN((size_t)(end - import.text), TRANSACTION_BYTES);
        import.length = (size_t)(strchrnul(least, '\n') - import.text);
        if (!may_go_on(stop, error))
            return false;
        while (!store_transact(node->store, import_lines, &import, error)) {
            if (!winner_update_probe(node, &import.may_probe, error))
                return false;
            import.counts = *counts;
        }
        *counts = import.counts;
        winner_index_follow(node);
    }
    return true;
}

/* Saves the text in the state folder. The file gets its final name only once it is whole and on the
 * disk. */
static bool save_copy(const struct node *node, const char *text, char *path, struct error *error)
{
    char name[64], draft[PATH_MAX];
    text_format(name, sizeof name, "import-%08" PRIx32 ".draft", randombytes_random());
    if (!path_join(draft, node->state, name, error))
        return false;
    text_format(path, PATH_MAX, "%.*s.jsonl", (int)(strrchr(draft, '.') - draft), draft);
    if (file_write(draft, text, error) && path_sync(draft, error) &&
        (rename(draft, path) == 0 || fail_errno(error, "cannot rename %s", draft)) &&
        path_sync(node->state, error))
        return true;
    unlink(draft);
    unlink(path);
    return false;
}

bool transfer_import(const struct node *node, const char *text, size_t length,
                     const atomic_bool *stop, struct import_counts *counts, struct error *error)
{
    char copy[PATH_MAX];
    bool is_long = length > TRANSACTION_BYTES;
    *counts = (struct import_counts){0};
    if (!transfer_check(node, text, length, stop, error))
        return false;
    if (!node_has_disk_space(node, error) ||
        (is_long ? !save_copy(node, text, copy, error)
                 : !merge_text(node, text, length, stop, counts, error)))
        return fail_at(error, "nothing was imported");
    if (!is_long)
        return true;
    if (!merge_text(node, text, length, stop, counts, error))
        return fail_at(error,
                       "the import was cut short, and will be finished when honed next starts "
                       "or when it is sent again");
    unlink(copy);
    return true;
}

static void resume_import(const struct node *node, const char *path)
{
    static const atomic_bool never;
    struct error error;
    size_t length = 0;
    char *text = file_read(path, SIZE_MAX / 4, &length, &error);
    if (text && merge_text(node, text, length, &never, &(struct import_counts){0}, &error)) {
        log_line("finished an import that had been cut short");
        unlink(path);
    } else {
        log_line("warning: cannot finish the import in %s: %s", path, error.message);
    }
    free(text);
}

void transfer_resume_imports(const struct node *node)
{
    DIR *folder = opendir(node->state);
    for (const struct dirent *entry; folder && (entry = readdir(folder));) {
        char path[PATH_MAX];
        text_format(path, sizeof path, "%s/%s", node->state, entry->d_name);
        if (fnmatch("import-????????.draft", entry->d_name, 0) == 0)
            unlink(path);
        else if (fnmatch("import-????????.jsonl", entry->d_name, 0) == 0)
            resume_import(node, path);
    }
    if (folder)
        closedir(folder);
}
