#include "daemon/store/query.h"

#include <errno.h>
#include <math.h>
#include <string.h>

enum { BUSY_TIMEOUT_MS = 1000 };

static bool report(const struct connection *connection, struct error *error)
{
    int code = sqlite3_errcode(connection->handle);
    const char *reason = sqlite3_errmsg(connection->handle);
    /* SQLite calls a full disk an I/O error if it shows at a sync, or if it is a quota. */
    if ((code == SQLITE_IOERR || code == SQLITE_CANTOPEN) && errno)
        return fail_errno(error, "the database failed: %s", reason);
    return fail(error, code == SQLITE_FULL ? ERROR_DISK_FULL : ERROR_SYSTEM, NULL,
                "the database failed: %s", reason);
}

/* The revision moves only once readers can see the change. */
static void unlock(struct connection *connection)
{
    if (connection->has_touched_answers && sqlite3_get_autocommit(connection->handle)) {
        connection->has_touched_answers = false;
        connection->revision++;
    }
    pthread_mutex_unlock(&connection->lock);
}

bool connection_open(struct connection *connection, const char *path, struct error *error)
{
    connection->lock = (pthread_mutex_t)PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
    int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX;
    if (sqlite3_open_v2(path, &connection->handle, flags, NULL) != SQLITE_OK)
        return report(connection, error);
    sqlite3_busy_timeout(connection->handle, BUSY_TIMEOUT_MS);
    return true;
}

void connection_close(struct connection *connection)
{
    for (size_t i = 0; i < MAX_STATEMENTS; i++)
        sqlite3_finalize(connection->prepared[i].statement);
    sqlite3_close(connection->handle);
}

static sqlite3_stmt *prepare(struct connection *connection, const char *sql, struct error *error)
{
    for (size_t i = 0; i < MAX_STATEMENTS; i++) {
        sqlite3_stmt **statement = &connection->prepared[i].statement;
        if (*statement && connection->prepared[i].sql != sql)
            continue;
        connection->prepared[i].sql = sql;
        if (!*statement &&
            sqlite3_prepare_v3(connection->handle, sql, -1, SQLITE_PREPARE_PERSISTENT, statement,
                               NULL) != SQLITE_OK)
            report(connection, error);
        return *statement;
    }
    error_set(error, ERROR_SYSTEM, NULL, "the store has more statements than it has room for");
    return NULL;
}

static int bind(sqlite3_stmt *statement, int index, const struct parameter *parameter)
{
    if (parameter->type == SQLITE_INTEGER)
        return sqlite3_bind_int64(statement, index, parameter->integer);
    if (parameter->type == SQLITE_FLOAT)
        return sqlite3_bind_double(statement, index, parameter->real);
    return sqlite3_bind_text(statement, index, parameter->text, -1, SQLITE_STATIC);
}

/* To end a text with a NUL, SQLite may have to allocate, which row_text could not report. */
static bool load_texts(sqlite3_stmt *row)
{
    for (int column = 0, count = sqlite3_column_count(row); column < count; column++)
        if (sqlite3_column_type(row, column) == SQLITE_TEXT && !sqlite3_column_text(row, column))
            return false;
    return true;
}

/* A rollback can itself run out of memory. Until one succeeds, nothing may join what it undoes. */
static bool finish_rollback(struct connection *connection, struct error *error)
{
    if (connection->owes_rollback && !sqlite3_get_autocommit(connection->handle) &&
        sqlite3_exec(connection->handle, "ROLLBACK", NULL, NULL, NULL) != SQLITE_OK)
        return report(connection, error);
    connection->owes_rollback = false;
    return true;
}

static bool start(struct connection *connection, struct query *query, struct error *error)
{
    if (!finish_rollback(connection, error) ||
        !(query->row = prepare(connection, query->sql, error)))
        return false;
    for (int i = 0; i < MAX_PARAMETERS && query->parameters[i].type; i++)
        if (bind(query->row, i + 1, &query->parameters[i]) != SQLITE_OK)
            return report(connection, error);
    return true;
}

bool query_next(struct connection *connection, struct query *query, struct error *error)
{
    if (!query->row) {
        pthread_mutex_lock(&connection->lock);
        query->failed = !start(connection, query, error);
    }
    if (!query->failed) {
        int result = sqlite3_step(query->row);
        if (result == SQLITE_ROW && load_texts(query->row))
            return true;
        query->failed = result != SQLITE_DONE;
        if (query->failed)
            report(connection, error);
    }
    if (query->row) {
        sqlite3_reset(query->row);
        sqlite3_clear_bindings(query->row);
        query->row = NULL;
    }
    unlock(connection);
    return false;
}

bool query_run(struct connection *connection, struct query *query, struct error *error)
{
    while (query_next(connection, query, error))
        continue;
    return !query->failed;
}

bool query_integer(struct connection *connection, struct query *query, int64_t *value,
                   struct error *error)
{
    *value = 0;
    while (query_next(connection, query, error))
        *value = sqlite3_column_int64(query->row, 0);
    return !query->failed;
}

bool query_script(struct connection *connection, const char *sql, struct error *error)
{
    pthread_mutex_lock(&connection->lock);
    bool ok = finish_rollback(connection, error) &&
              (sqlite3_exec(connection->handle, sql, NULL, NULL, NULL) == SQLITE_OK ||
               report(connection, error));
    unlock(connection);
    return ok;
}

const char *row_text(sqlite3_stmt *row, int column)
{
    const unsigned char *text = sqlite3_column_text(row, column);
    return text ? (const char *)text : "";
}

double row_real(sqlite3_stmt *row, int column)
{
    return sqlite3_column_type(row, column) == SQLITE_NULL ? (double)NAN
                                                           : sqlite3_column_double(row, column);
}

bool store_begin(struct store *store, struct error *error)
{
    pthread_mutex_lock(&store->writer.lock);
    return query_script(&store->writer, "PRAGMA synchronous = FULL; BEGIN IMMEDIATE", error);
}

bool store_commit(struct store *store, bool ok, struct error *error)
{
    struct connection *writer = &store->writer;
    struct error ignored;
    ok = ok && query_script(writer, "COMMIT", error);
    writer->owes_rollback = !ok;
    query_script(writer, "PRAGMA synchronous = NORMAL", &ignored);
    pthread_mutex_unlock(&writer->lock);
    return ok;
}

bool store_transact(struct store *store, store_work *work, void *context, struct error *error)
{
    bool ok = store_begin(store, error) && work(&store->writer, context, error);
    return store_commit(store, ok, error);
}
