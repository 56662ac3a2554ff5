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
static bool load_texts(const struct connection *connection, sqlite3_stmt *row, struct error *error)
{
    for (int column = 0, count = sqlite3_column_count(row); column < count; column++)
        if (sqlite3_column_type(row, column) == SQLITE_TEXT && !sqlite3_column_text(row, column))
            return report(connection, error);
    return true;
}

static bool step_through(struct connection *connection, sqlite3_stmt *statement,
                         const struct query *query, struct error *error)
{
    for (int i = 0; i < MAX_PARAMETERS && query->parameters[i].type; i++)
        if (bind(statement, i + 1, &query->parameters[i]) != SQLITE_OK)
            return report(connection, error);
    int result = 0;
    while ((result = sqlite3_step(statement)) == SQLITE_ROW)
        if (query->on_row && !(load_texts(connection, statement, error) &&
                               query->on_row(query->context, statement, error)))
            return false;
    return result == SQLITE_DONE || report(connection, error);
}

/* A rollback can itself run out of memory. Until one succeeds, nothing may join what it undoes. */
static bool settle(struct connection *connection, struct error *error)
{
    if (connection->owes_rollback && !sqlite3_get_autocommit(connection->handle) &&
        sqlite3_exec(connection->handle, "ROLLBACK", NULL, NULL, NULL) != SQLITE_OK)
        return report(connection, error);
    connection->owes_rollback = false;
    return true;
}

bool query_run(struct connection *connection, const struct query *query, struct error *error)
{
    pthread_mutex_lock(&connection->lock);
    sqlite3_stmt *statement =
        settle(connection, error) ? prepare(connection, query->sql, error) : NULL;
    bool ok = statement && step_through(connection, statement, query, error);
    if (statement) {
        sqlite3_reset(statement);
        sqlite3_clear_bindings(statement);
    }
    unlock(connection);
    return ok;
}

bool query_script(struct connection *connection, const char *sql, struct error *error)
{
    pthread_mutex_lock(&connection->lock);
    bool ok = settle(connection, error) &&
              (sqlite3_exec(connection->handle, sql, NULL, NULL, NULL) == SQLITE_OK ||
               report(connection, error));
    unlock(connection);
    return ok;
}

bool query_keep_integer(void *context, sqlite3_stmt *row, struct error *error)
{
    (void)error;
    *(int64_t *)context = sqlite3_column_int64(row, 0);
    return true;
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

bool store_transact(struct store *store,
                    bool (*work)(struct connection *writer, void *context, struct error *error),
                    void *context, struct error *error)
{
    struct connection *writer = &store->writer;
    struct error ignored;
    pthread_mutex_lock(&writer->lock);
    bool ok = query_script(writer, "PRAGMA synchronous = FULL; BEGIN IMMEDIATE", error) &&
              work(writer, context, error) && query_script(writer, "COMMIT", error);
    writer->owes_rollback = !ok;
    query_script(writer, "PRAGMA synchronous = NORMAL", &ignored);
    pthread_mutex_unlock(&writer->lock);
    return ok;
}
