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
        "INSERT INTO rejections VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, substr(?11, 1, "
        "400))"
        " ON CONFLICT (device, op, dtype, options, shape, kernel, source, candidate) DO UPDATE"
        " SET built_with = ?9, status = ?10, message = excluded.message"
        " WHERE status != 'wrong' OR built_with != ?9",
        11, key, rejection);
    return query_run(&store->writer, &query, error);
}

struct review {
    char *message;
    size_t size;
    bool is_outdated;
};

static bool on_reviewed(void *context, sqlite3_stmt *row, struct error *error)
{
    (void)error;
    struct review *review = context;
    review->is_outdated = !sqlite3_column_int(row, 0);
    if (!review->is_outdated)
        text_format(review->message, review->size, "it was wrong in an earlier run: %s",
                    row_text(row, 1));
    return true;
}

bool store_review_rejection(struct store *store, const struct winner_key *key,
                            const struct rejection *rejection, char *message, size_t size,
                            struct error *error)
{
    struct review review = {message, size, false};
    struct query find = rejection_query("SELECT status = 'wrong' AND built_with = ?9, message"
                                        " FROM rejections" AT_PROBLEM OF_CANDIDATE,
                                        9, key, rejection);
    struct query remove =
        rejection_query("DELETE FROM rejections" AT_PROBLEM OF_CANDIDATE, 8, key, rejection);
    find.on_row = on_reviewed;
    find.context = &review;
    message[0] = '\0';
    return query_run(&store->lookups, &find, error) &&
           (!review.is_outdated || query_run(&store->writer, &remove, error));
}

struct rejection_visitors {
    rejection_visitor *rejection;
    key_visitor *key;
    const struct winner_key *like;
    void *context;
};

static bool on_rejection(void *context, sqlite3_stmt *row, struct error *error)
{
    const struct rejection_visitors *visit = context;
    struct rejection rejection = {row_text(row, 0), row_text(row, 1),
                                  .candidate = (uint64_t)sqlite3_column_int64(row, 2)};
    return visit->rejection(visit->context, &rejection, error);
}

bool store_rejections_at(struct store *store, const struct winner_key *key,
                         rejection_visitor *visit, void *context, struct error *error)
{
    struct query query = rejection_query(
        "SELECT kernel, source, candidate FROM rejections" AT_PROBLEM " ORDER BY kernel, source", 5,
        key, &(struct rejection){0});
    query.on_row = on_rejection;
    query.context = &(struct rejection_visitors){.rejection = visit, .context = context};
    return query_run(&store->lookups, &query, error);
}

static bool on_shape(void *context, sqlite3_stmt *row, struct error *error)
{
    const struct rejection_visitors *visit = context;
    struct winner_key key = *visit->like;
    text_copy(key.shape, sizeof key.shape, row_text(row, 0));
    return visit->key(visit->context, &key, error);
}

bool store_rejected_keys(struct store *store, const struct winner_key *like,
                         const struct rejection *rejection, key_visitor *visit, void *context,
                         struct error *error)
{
    struct query query = rejection_query(
        "SELECT shape FROM rejections INDEXED BY rejections_by_candidate"
        " WHERE device = ?1 AND op = ?2 AND dtype = ?3 AND options = ?4" OF_CANDIDATE,
        8, like, rejection);
    query.on_row = on_shape;
    query.context = &(struct rejection_visitors){.key = visit, .like = like, .context = context};
    return query_run(&store->lookups, &query, error);
}
