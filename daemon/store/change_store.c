#include "daemon/store/change_store.h"

#include "daemon/store/query.h"

/* Other requests share the reader, so a page reads only so many rows, whether or not it wants them.
 */
enum { MAX_ROWS = 1024 };

enum { SERIAL_COLUMN = 9, IS_WANTED_COLUMN };

#define FROM_CHANGES " FROM changes JOIN winner_keys ON id = key_id"
#define IN_PAGE " WHERE serial > ?1 AND serial <= ?2"

static bool read_latest_serial(struct connection *connection, int64_t *serial, struct error *error)
{
    struct query query = {.sql = "SELECT max(serial) FROM changes"};
    return query_integer(connection, &query, serial, error);
}

bool store_latest_serial(struct store *store, int64_t *serial, struct error *error)
{
    return read_latest_serial(&store->reader, serial, error);
}

bool store_count_unsent(struct store *store, int64_t *count, struct error *error)
{
    struct query query = {.sql = "SELECT count(*) FROM changes WHERE unsent > 0"};
    return query_integer(&store->reader, &query, count, error);
}

/* Visits the wanted rows until the page is full, and returns how many rows it went through. */
static int64_t visit_changes(struct connection *reader, struct query *query,
                             struct change_page *page, struct error *error)
{
    int64_t rows = 0;
    page->count = 0;
    while (query_next(reader, query, error)) {
        if (page->count == page->most)
            continue;
        rows++;
        page->through = sqlite3_column_int64(query->row, SERIAL_COLUMN);
        if (!sqlite3_column_int(query->row, IS_WANTED_COLUMN))
            continue;
        page->count++;
        query->failed = !store_visit_row(reader, query->row, page->visit, page->context, error);
    }
    return rows;
}

static bool read_page(struct store *store, const char *sql, const char *devices, int64_t most_rows,
                      struct change_page *page, struct error *error)
{
    struct query query = {sql, .parameters = {SQL_INTEGER(page->after), SQL_INTEGER(page->until),
                                              SQL_TEXT(devices), SQL_INTEGER(most_rows)}};
    int64_t rows = visit_changes(&store->reader, &query, page, error);
    if (page->count < page->most && rows < most_rows)
        page->through = page->until;
    return !query.failed;
}

bool store_changes(struct store *store, const char *devices, struct change_page *page,
                   struct error *error)
{
    return read_page(
        store,
        "SELECT " WINNER_KEY_COLUMNS ", id, serial,"
        " (?3 IS NULL OR device IN (SELECT value FROM json_each(?3))) AND " HAS_WINNERS FROM_CHANGES
            IN_PAGE " ORDER BY serial LIMIT ?4",
        devices, MAX_ROWS, page, error);
}

bool store_changes_with_withdrawals(struct store *store, struct change_page *page,
                                    struct error *error)
{
    struct query query = {"SELECT " WINNER_KEY_COLUMNS ", id, serial, 1" FROM_CHANGES
                          " WHERE serial > ? ORDER BY serial LIMIT ?",
                          .parameters = {SQL_INTEGER(page->after), SQL_INTEGER(page->most)}};
    page->through = page->after;
    visit_changes(&store->follower, &query, page, error);
    return !query.failed;
}

bool store_unsent(struct store *store, struct change_page *page, struct error *error)
{
    return read_page(store,
                     "SELECT " WINNER_KEY_COLUMNS ", id, serial, " HAS_WINNERS FROM_CHANGES IN_PAGE
                     " AND unsent > 0 ORDER BY serial LIMIT ?4",
                     NULL, page->most, page, error);
}

bool store_mark_sent(struct store *store, const struct change_page *page, const char *upstream,
                     struct error *error)
{
    struct query query = {
        "UPDATE changes SET unsent = 0" IN_PAGE
        " AND unsent > 0 AND ?3 IN ('', (SELECT upstream FROM bookmark))",
        .parameters = {SQL_INTEGER(page->after), SQL_INTEGER(page->through), SQL_TEXT(upstream)}};
    return query_run(&store->writer, &query, error);
}

bool store_postpone(struct store *store, const struct change_page *page, struct error *error)
{
    struct query query = {"UPDATE changes SET serial = (SELECT serial FROM next_serial)" IN_PAGE
                          " AND unsent > 0",
                          .parameters = {SQL_INTEGER(page->after), SQL_INTEGER(page->through)}};
    return query_run(&store->writer, &query, error);
}

bool store_bookmark(struct store *store, const char *freshness_hash, struct bookmark *bookmark,
                    struct error *error)
{
    *bookmark = (struct bookmark){0};
    struct query query = {"SELECT upstream, iif(outlook = ?, serial, 0) FROM bookmark",
                          .parameters = {SQL_TEXT(freshness_hash)}};
    while (query_next(&store->reader, &query, error)) {
        text_copy(bookmark->upstream, sizeof bookmark->upstream, row_text(query.row, 0));
        bookmark->serial = sqlite3_column_int64(query.row, 1);
    }
    return !query.failed;
}

bool store_learn(struct store *store, struct learned_page *page, struct error *error)
{
    struct connection *writer = &store->writer;
    int64_t before = 0;
    bool ok =
        store_begin(store, error) &&
        (!page->has_lost_winners || query_script(writer, "UPDATE changes SET unsent = 1", error)) &&
        read_latest_serial(writer, &before, error) && page->merge(writer, page->context, error);
    struct query discount = {"UPDATE changes SET unsent = unsent - 1 WHERE serial > ?",
                             .parameters = {SQL_INTEGER(before)}};
    struct query mark = {"UPDATE bookmark SET upstream = ?, outlook = ?, serial = ?",
                         .parameters = {SQL_TEXT(page->bookmark.upstream),
                                        SQL_TEXT(page->freshness_hash),
                                        SQL_INTEGER(page->bookmark.serial)}};
    ok = ok && query_run(writer, &discount, error) && query_run(writer, &mark, error);
    return store_commit(store, ok, error);
}
