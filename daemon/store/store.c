#include "daemon/store/store.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "daemon/store/migrations.h"
#include "daemon/store/query.h"
#include "tuner/base/text.h"

static bool apply_migration(struct store *store, int64_t version, struct error *error)
{
    char mark[64];
    text_format(mark, sizeof mark, "PRAGMA user_version = %lld", (long long)version + 1);
    bool ok = store_begin(store, error) &&
              query_script(&store->writer, migrations[version], error) &&
              query_script(&store->writer, mark, error);
    return store_commit(store, ok, error);
}

static bool read_version(struct connection *connection, int64_t *version, struct error *error)
{
    struct query query = {.sql = "PRAGMA user_version"};
    return query_integer(connection, &query, version, error) &&
           ((*version >= 0 && *version <= migration_count) ||
            fail(error, ERROR_INVALID, NULL,
                 "it was written by a newer hone (format %lld; this one knows up to %d): "
                 "upgrade, or give another --state",
                 (long long)*version, migration_count));
}

/* The log's files are kept after a stop, as on a full disk they could not be made again, and
 * nothing can be read without them. With a limit on its size, the log is left empty. */
static bool configure(struct connection *writer, struct error *error)
{
    sqlite3_file_control(writer->handle, "main", SQLITE_FCNTL_PERSIST_WAL, &(int){1});
    return query_script(writer,
                        "PRAGMA journal_mode = WAL; PRAGMA journal_size_limit = 8388608;"
                        "PRAGMA synchronous = NORMAL; PRAGMA foreign_keys = ON",
                        error);
}

static bool migrate(struct store *store, struct error *error)
{
    int64_t version = 0;
    if (!read_version(&store->writer, &version, error)) {
        /* Closing it would write a log that was left behind into a database that is not ours. */
        sqlite3_db_config(store->writer.handle, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
        return false;
    }
    if (!configure(&store->writer, error))
        return false;
    for (; version < migration_count; version++)
        if (!apply_migration(store, version, error))
            return false;
    return true;
}

/* Whatever writes a key's winners first writes the key. */
static void note_write(void *context, int action, const char *database, const char *table,
                       sqlite3_int64 row)
{
    (void)action, (void)database;
    struct store *store = context;
    if (strcmp(table, "winner_keys") == 0)
        store->keys_changed_at[(uint64_t)row % CHANGE_SLOTS] = store->writer.revision + 1;
    else if (strcmp(table, "peaks") == 0)
        store->peaks_changed_at = store->writer.revision + 1;
    else
        return;
    store->writer.has_touched_answers = true;
}

static bool open_reader(struct connection *reader, const char *path, struct error *error)
{
    return connection_open(reader, path, error) &&
           query_script(reader, "PRAGMA query_only = ON", error);
}

struct store *store_open(const char *path, struct error *error)
{
    struct store *store = allocated(calloc(1, sizeof *store), error);
    if (!store)
        return NULL;
    if (connection_open(&store->writer, path, error) && migrate(store, error) &&
        open_reader(&store->reader, path, error) && open_reader(&store->lookups, path, error) &&
        open_reader(&store->follower, path, error)) {
        sqlite3_update_hook(store->writer.handle, note_write, store);
        return store;
    }
    error_locate(error, "cannot open %s", path);
    store_close(store);
    return NULL;
}

void store_close(struct store *store)
{
    if (!store)
        return;
    connection_close(&store->follower);
    connection_close(&store->lookups);
    connection_close(&store->reader);
    connection_close(&store->writer);
    free(store);
}

void store_await_writer(struct store *store)
{
    pthread_mutex_lock(&store->writer.lock);
    pthread_mutex_unlock(&store->writer.lock);
}

/* In one step, which is one read transaction: smaller ones would start again at each write. */
static bool copy_pages(struct connection *source, struct connection *copy, struct error *error)
{
    sqlite3_backup *backup = sqlite3_backup_init(copy->handle, "main", source->handle, "main");
    int result = backup ? sqlite3_backup_step(backup, -1) : sqlite3_errcode(copy->handle);
    sqlite3_backup_finish(backup);
    return result == SQLITE_DONE || fail(error, ERROR_SYSTEM, NULL, "%s", sqlite3_errstr(result));
}

static bool check_integrity(struct connection *connection, struct error *error)
{
    struct query query = {.sql = "PRAGMA quick_check(1)"};
    while (query_next(connection, &query, error)) {
        const char *finding = row_text(query.row, 0);
        query.failed = strcmp(finding, "ok") != 0;
        if (query.failed)
            error_set(error, ERROR_INVALID, NULL, "it is damaged: %.200s", finding);
    }
    return !query.failed;
}

/* The copy has no write-ahead log, so it is one file, and can be read on a read-only disk. */
bool store_copy(const char *from, const char *to, struct error *error)
{
    struct connection source = {0}, copy = {0};
    int64_t version = 0;
    if (access(from, R_OK) != 0)
        return fail_errno(error, "cannot read %s", from);
    bool ok = connection_open(&source, from, error) && read_version(&source, &version, error) &&
              (version > 0 || fail(error, ERROR_INVALID, NULL, "it is empty, or not hone's")) &&
              connection_open(&copy, to, error) && copy_pages(&source, &copy, error) &&
              query_script(&copy, "PRAGMA journal_mode = DELETE", error) &&
              check_integrity(&copy, error);
    connection_close(&copy);
    connection_close(&source);
    return ok || fail_at(error, "cannot copy %s", from);
}

uint64_t store_revision(struct store *store)
{
    return store->writer.revision;
}

bool store_may_have_changed(struct store *store, int64_t key_id, uint64_t revision)
{
    return store->keys_changed_at[(uint64_t)key_id % CHANGE_SLOTS] > revision ||
           store->peaks_changed_at > revision;
}
