#include "daemon/store/change_store.h"

#include "daemon/store/query.h"

/* Other requests share the reader, so a page reads only so many rows, whether or not it wants them.
 */
enum { MAX_ROWS = 1024 };

enum { SERIAL_COLUMN = 9, IS_WANTED_COLUMN };

#define FROM_CHANGES " FROM changes JOIN winner_keys ON id = key_id"
#define IN_PAGE " WHERE serial > ?1 AND serial <= ?2"

static bool read_integer(struct connection *connection, const char *sql, int64_t *value,
                         struct error *error)
{
    *value = 0;
    struct query query = {sql, .on_row = query_keep_integer, .context = value};
    return query_run(connection, &query, error);
}

static const char latest_serial[] = "SELECT max(serial) FROM changes";

bool store_latest_serial(struct store *store, int64_t *serial, struct error *error)
{
    return read_integer(&store->reader, latest_serial, serial, error);
}

bool store_count_unsent(struct store *store, int64_t *count, struct error *error)
{
    return read_integer(&store->reader, "SELECT count(*) FROM changes WHERE unsent > 0", count,
                        error);
}

struct paging {
    struct connection *reader;
    struct change_page *page;
    int64_t rows;
};

static bool on_change(void *context, sqlite3_stmt *row, struct error *error)
{
    struct paging *paging = context;
    struct change_page *page = paging->page;
    if (page->count == page->most)
        return true;
    paging->rows++;
    page->through = sqlite3_column_int64(row, SERIAL_COLUMN);
    if (!sqlite3_column_int(row, IS_WANTED_COLUMN))
        return true;
    page->count++;
    return store_visit_row(paging->reader, row, page->visit, page->context, error);
}

static bool read_page(struct store *store, const char *sql, const char *devices, int64_t most_rows,
                      struct change_page *page, struct error *error)
{
    struct paging paging = {&store->reader, page, 0};
    struct query query = {sql,
                          {SQL_INTEGER(page->after), SQL_INTEGER(page->until), SQL_TEXT(devices),
                           SQL_INTEGER(most_rows)},
                          on_change,
                          &paging};
    page->count = 0;
    bool ok = query_run(&store->reader, &query, error);
    if (page->count < page->most && paging.rows < most_rows)
        page->through = page->until;
    return ok;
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
                          {SQL_INTEGER(page->after), SQL_INTEGER(page->most)},
                          on_change,
                          &(struct paging){&store->follower, page, 0}};
    page->count = 0;
    page->through = page->after;
    return query_run(&store->follower, &query, error);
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

static bool on_bookmark(void *context, sqlite3_stmt *row, struct error *error)
{
    (void)error;
    struct bookmark *bookmark = context;
    text_copy(bookmark->upstream, sizeof bookmark->upstream, row_text(row, 0));
    bookmark->serial = sqlite3_column_int64(row, 1);
    return true;
}

bool store_bookmark(struct store *store, const char *freshness_hash, struct bookmark *bookmark,
                    struct error *error)
{
    *bookmark = (struct bookmark){0};
    struct query query = {"SELECT upstream, iif(outlook = ?, serial, 0) FROM bookmark",
                          {SQL_TEXT(freshness_hash)},
                          on_bookmark,
                          bookmark};
    return query_run(&store->reader, &query, error);
}

static bool learn(struct connection *writer, void *context, struct error *error)
{
    const struct learned_page *learned_page = context;
    int64_t before = 0;
    if ((learned_page->has_lost_winners &&
         !query_script(writer, "UPDATE changes SET unsent = 1", error)) ||
        !read_integer(writer, latest_serial, &before, error) ||
        !learned_page->merge(writer, learned_page->context, error))
        return false;
    struct query discount = {"UPDATE changes SET unsent = unsent - 1 WHERE serial > ?",
                             .parameters = {SQL_INTEGER(before)}};
    struct query mark = {"UPDATE bookmark SET upstream = ?, outlook = ?, serial = ?",
                         .parameters = {SQL_TEXT(learned_page->bookmark.upstream),
                                        SQL_TEXT(learned_page->freshness_hash),
                                        SQL_INTEGER(learned_page->bookmark.serial)}};
    return query_run(writer, &discount, error) && query_run(writer, &mark, error);
}

bool store_learn(struct store *store, struct learned_page *learned_page, struct error *error)
{
    return store_transact(store, learn, learned_page, error);
}
