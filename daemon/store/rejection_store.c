#include "daemon/store/rejection_store.h"

#include "daemon/store/query.h"

#define AT_PROBLEM " WHERE device = ?1 AND op = ?2 AND dtype = ?3 AND options = ?4 AND shape = ?5"
#define OF_CANDIDATE " AND kernel = ?6 AND source = ?7 AND candidate = ?8"

/* The query borrows from its arguments. A statement is bound only the `count` that it takes. */
static struct query rejection_query(const char *sql, size_t count, const struct winner_key *key,
                                    const struct rejection *row)
{
    struct query query = {sql, .parameters = {SQL_TEXT(key->device), SQL_TEXT(key->op),
                                              SQL_TEXT(key->dtype), SQL_TEXT(key->options),
                                              SQL_TEXT(key->shape), SQL_TEXT(row->kernel),
                                              SQL_TEXT(row->source), SQL_INTEGER(row->candidate),
                                              SQL_TEXT(row->built_with), SQL_TEXT(row->status),
                                              SQL_TEXT(row->message)}};
    query.parameters[count].type = 0;
    return query;
}

bool store_put_rejection(struct store *store, const struct winner_key *key,
                         const struct rejection *rejection, struct error *error)
{
    struct query query = rejection_query(
        "INSERT INTO rejections VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10,"
        " substr(?11, 1, 400))"
        " ON CONFLICT (device, op, dtype, options, shape, kernel, source, candidate) DO UPDATE"
        " SET built_with = ?9, status = ?10, message = excluded.message"
        " WHERE status != 'wrong' OR built_with != ?9",
        11, key, rejection);
    return query_run(&store->writer, &query, error);
}

bool store_review_rejection(struct store *store, const struct winner_key *key,
                            const struct rejection *rejection, char *message, size_t size,
                            struct error *error)
{
    struct query find = rejection_query("SELECT status = 'wrong' AND built_with = ?9, message"
                                        " FROM rejections" AT_PROBLEM OF_CANDIDATE,
                                        9, key, rejection);
    struct query remove =
        rejection_query("DELETE FROM rejections" AT_PROBLEM OF_CANDIDATE, 8, key, rejection);
    bool is_outdated = false;
    message[0] = '\0';
    while (query_next(&store->lookups, &find, error)) {
        is_outdated = !sqlite3_column_int(find.row, 0);
        if (!is_outdated)
            text_format(message, size, "it was wrong in an earlier run: %s", row_text(find.row, 1));
    }
    return !find.failed && (!is_outdated || query_run(&store->writer, &remove, error));
}

bool store_rejections_at(struct store *store, const struct winner_key *key,
                         rejection_visitor *visit, void *context, struct error *error)
{
    struct query query = rejection_query(
        "SELECT kernel, source, candidate FROM rejections" AT_PROBLEM " ORDER BY kernel, source", 5,
        key, &(struct rejection){0});
    while (query_next(&store->lookups, &query, error)) {
        struct rejection rejection = {row_text(query.row, 0), row_text(query.row, 1),
                                      .candidate = (uint64_t)sqlite3_column_int64(query.row, 2)};
        query.failed = !visit(context, &rejection, error);
    }
    return !query.failed;
}

bool store_rejected_keys(struct store *store, const struct winner_key *like,
                         const struct rejection *rejection, key_visitor *visit, void *context,
                         struct error *error)
{
    struct query query = rejection_query(
        "SELECT shape FROM rejections INDEXED BY rejections_by_candidate"
        " WHERE device = ?1 AND op = ?2 AND dtype = ?3 AND options = ?4" OF_CANDIDATE,
        8, like, rejection);
    struct winner_key key = *like;
    while (query_next(&store->lookups, &query, error)) {
        text_copy(key.shape, sizeof key.shape, row_text(query.row, 0));
        query.failed = !visit(context, &key, error);
    }
    return !query.failed;
}
