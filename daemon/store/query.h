/* Running SQL, for the store's own files. Values reach SQLite only as bound parameters. */
#pragma once

#include <pthread.h>
#include <sqlite3.h>
#include <stdatomic.h>
#include <stdint.h>

#include "daemon/store/store.h"

enum { MAX_PARAMETERS = 24, MAX_STATEMENTS = 64, CHANGE_SLOTS = 4096 };

struct connection {
    sqlite3 *handle;
    pthread_mutex_t lock; /* recursive, so that it can be held across a transaction */
    struct {
        const char *sql;
        sqlite3_stmt *statement;
    } prepared[MAX_STATEMENTS];
    bool owes_rollback;       /* The next statement rolls back first. */
    bool has_touched_answers; /* Winners or peaks were written since the last commit. */
    atomic_uint_fast64_t revision;
};

struct store {
    struct connection reader, writer;
    struct connection lookups;  /* a reader for the short queries of /best alone */
    struct connection follower; /* a reader for the index of winners alone */
    /* The revision that brings the last change: of the peaks, and of the keys that
     * share a slot. It is set before the commit, so nobody can see a change ahead of it. */
    atomic_uint_fast64_t peaks_changed_at, keys_changed_at[CHANGE_SLOTS];
};

struct parameter {
    int type; /* SQLITE_INTEGER and so on; 0 ends a list */
    int64_t integer;
    double real;      /* NaN binds NULL */
    const char *text; /* NULL binds NULL */
};

#define SQL_INTEGER(value) ((struct parameter){SQLITE_INTEGER, .integer = (int64_t)(value)})
#define SQL_REAL(value) ((struct parameter){SQLITE_FLOAT, .real = (value)})
#define SQL_TEXT(value) ((struct parameter){SQLITE_TEXT, .text = (value)})

#define SQL_NOW "strftime('%Y-%m-%dT%H:%M:%fZ')"

struct query {
    const char *sql; /* a literal: its address is the key of its prepared statement */
    struct parameter parameters[MAX_PARAMETERS];
    sqlite3_stmt *row; /* This is the current row, in a loop over query_next. */
    bool failed;
};

bool connection_open(struct connection *connection, const char *path, struct error *error);
void connection_close(struct connection *connection);

/* Moves to the query's next row, and returns false if there is none or the query has failed:
 *
 *     while (query_next(connection, &query, error))
 *         query.failed = !use(query.row, error);
 *     return !query.failed;
 *
 * The connection stays locked until this returns false, so never leave the loop early: set `failed`
 * instead. The loop's body may run other statements, but not this one. */
bool query_next(struct connection *connection, struct query *query, struct error *error);

/* Runs a query, and ignores any rows. */
bool query_run(struct connection *connection, struct query *query, struct error *error);

/* Gives the first column of the query's last row, or 0 if there is no row. */
bool query_integer(struct connection *connection, struct query *query, int64_t *value,
                   struct error *error);

/* Statements with no parameters, which are not kept prepared. */
bool query_script(struct connection *connection, const char *sql, struct error *error);

/* "" for NULL, and NaN for NULL. The text lasts until the next row. */
const char *row_text(sqlite3_stmt *row, int column);
double row_real(sqlite3_stmt *row, int column);

/* Locks the writer and begins a transaction. Call store_commit afterwards, even if this fails. */
bool store_begin(struct store *store, struct error *error);

/* Commits if `ok`, rolls back otherwise, and unlocks the writer. The transaction is on the disk
 * when this returns true. Writes outside a transaction survive a kill, but not always a power cut.
 */
bool store_commit(struct store *store, bool ok, struct error *error);

/* Runs `work` between store_begin and store_commit. */
bool store_transact(struct store *store, store_work *work, void *context, struct error *error);
