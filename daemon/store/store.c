#include "daemon/store/store.h"

#include <stdlib.h>

#include "daemon/store/migrations.h"
#include "daemon/store/query.h"
#include "tuner/base/text.h"

static bool apply_migration(struct connection *writer, void *context, struct error *error)
{
    int64_t version = *(const int64_t *)context;
    char mark[64];
    text_format(mark, sizeof mark, "PRAGMA user_version = %lld", (long long)version + 1);
    return query_script(writer, migrations[version], error) && query_script(writer, mark, error);
}

static bool migrate(struct store *store, struct error *error)
{
    int64_t version = 0;
    struct query query = {"PRAGMA user_version", .on_row = query_keep_integer, .context = &version};
    if (!query_run(&store->writer, &query, error))
        return false;
    if (version < 0 || version > migration_count)
        return fail(error, ERROR_INVALID, NULL,
                    "it was written by a newer hone (format %lld; this one knows up to %d): "
                    "upgrade, or give another --state",
                    (long long)version, migration_count);
    if (!query_script(&store->writer,
                      "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;"
                      "PRAGMA foreign_keys = ON",
                      error))
        return false;
    for (; version < migration_count; version++)
        if (!store_transact(store, apply_migration, &version, error))
            return false;
    return true;
}

struct store *store_open(const char *path, struct error *error)
{
    struct store *store = allocated(calloc(1, sizeof *store), error);
    if (!store)
        return NULL;
    if (connection_open(&store->writer, path, error) && migrate(store, error) &&
        connection_open(&store->reader, path, error) &&
        query_script(&store->reader, "PRAGMA query_only = ON", error))
        return store;
    error_locate(error, "cannot open %s", path);
    store_close(store);
    return NULL;
}

void store_close(struct store *store)
{
    if (!store)
        return;
    connection_close(&store->reader);
    connection_close(&store->writer);
    free(store);
}

uint64_t store_revision(struct store *store)
{
    return store->writer.revision;
}
