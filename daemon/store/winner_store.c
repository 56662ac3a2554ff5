#include "daemon/store/winner_store.h"

#include <stdlib.h>

#include "daemon/store/query.h"
#include "tuner/base/json_read.h"

#define WINNER_COLUMNS                                                                             \
    "kernel, library, config, time_us, low_us, high_us, samples, noisy, speedup, ties,"            \
    " source_hash, compiler, libraries, driver, job_id, measured_at, origin, checks"

#define SELECT_WINNERS                                                                             \
    "SELECT " WINNER_COLUMNS ", left_from, '', selector FROM winners WHERE key_id = "

#define KEY_ID                                                                                     \
    "(SELECT id FROM winner_keys WHERE device = ?1 AND op = ?2 AND dtype = ?3 AND options = ?4"    \
    " AND cold = ?5 AND max_threads = ?6 AND transfers = ?7 AND shape = ?8)"

static int by_name(const void *a, const void *b)
{
    return strcmp(((const struct key_member *)a)->name, ((const struct key_member *)b)->name);
}

void winner_key_write_members(struct key_member *members, size_t count, char *text, size_t size)
{
    qsort(members, count, sizeof *members, by_name);
    text_copy(text, size, "{");
    for (size_t i = 0; i < count; i++) {
        text_append(text, size, "%s\"%s\":", i ? "," : "", members[i].name);
        if (members[i].least)
            text_append(text, size, "\"%lld..%lld\"", (long long)members[i].least,
                        (long long)members[i].value);
        else
            text_append(text, size, "%lld", (long long)members[i].value);
    }
    text_append(text, size, "}");
}

void winner_key_of(const struct subject *subject, struct winner_key *key)
{
    const struct problem *problem = &subject->problem;
    const struct op *op = problem->op;
    struct key_member dims[MAX_DIMS], options[MAX_OPTIONS];
    size_t option_count = 0;
    for (size_t i = 0; i < op->dim_count; i++)
        dims[i] = (struct key_member){op->dims[i].name, problem->dims[i], problem->least[i]};
    for (size_t i = 0; i < op->option_count; i++)
        if (problem->options[i] != op->options[i].fallback)
            options[option_count++] =
                (struct key_member){op->options[i].name, problem->options[i], 0};
    winner_key_write_members(dims, op->dim_count, key->shape, sizeof key->shape);
    winner_key_write_members(options, option_count, key->options, sizeof key->options);
    text_copy(key->device, sizeof key->device, subject->device->identity);
    text_copy(key->op, sizeof key->op, op->name);
    text_copy(key->dtype, sizeof key->dtype, type_info(problem->dtype)->name);
    key->conditions = subject->conditions;
}

/* False if they are not just the dims of the problem's op. */
static bool take_dims(const struct config *dims, struct problem *problem)
{
    for (size_t i = 0; i < problem->op->dim_count; i++) {
        const struct value *size = config_get(dims, problem->op->dims[i].name);
        if (!size)
            return false;
        problem->dims[i] = size->number;
        if (value_is_name(size) &&
            !problem_read_dim(size->name, &problem->least[i], &problem->dims[i]))
            return false;
    }
    return dims->count == problem->op->dim_count;
}

bool winner_key_problem(const struct winner_key *key, const struct op *op, struct problem *problem)
{
    struct config dims, options;
    struct error ignored;
    enum type dtype = TYPE_F32;
    if (!dtype_find(key->dtype, op->dtypes, NULL, &dtype, &ignored) ||
        !config_from_text(key->shape, &dims, &ignored) ||
        !config_from_text(key->options, &options, &ignored))
        return false;
    *problem = problem_of(op, dtype);
    size_t known = 0;
    for (size_t i = 0; i < op->option_count; i++) {
        const struct value *value = config_get(&options, op->options[i].name);
        if (value)
            problem->options[i] = value->number;
        known += value != NULL;
    }
    return known == options.count && take_dims(&dims, problem);
}

/* The query borrows from `key`. */
static struct query keyed_query(const char *sql, const struct winner_key *key)
{
    return (struct query){
        sql, .parameters = {SQL_TEXT(key->device), SQL_TEXT(key->op), SQL_TEXT(key->dtype),
                            SQL_TEXT(key->options), SQL_INTEGER(key->conditions.cold),
                            SQL_INTEGER(key->conditions.max_threads),
                            SQL_INTEGER(key->conditions.transfers), SQL_TEXT(key->shape)}};
}

static bool read_winner(sqlite3_stmt *row, struct arena *arena, struct winner *winner,
                        struct error *error)
{
    struct provenance *provenance = &winner->provenance;
    text_copy(winner->kernel, sizeof winner->kernel, row_text(row, 0));
    winner->library = sqlite3_column_int(row, 1);
    winner->time_us = (struct estimate){row_real(row, 3), row_real(row, 4), row_real(row, 5)};
    winner->samples = (size_t)sqlite3_column_int64(row, 6);
    winner->noisy = sqlite3_column_int(row, 7);
    winner->speedup_vs_default = row_real(row, 8);
    text_copy(provenance->source, sizeof provenance->source, row_text(row, 10));
    text_copy(provenance->compiler, sizeof provenance->compiler, row_text(row, 11));
    text_copy(provenance->libraries, sizeof provenance->libraries, row_text(row, 12));
    text_copy(provenance->driver, sizeof provenance->driver, row_text(row, 13));
    winner->job_id = sqlite3_column_int64(row, 14);
    text_copy(winner->measured_at, sizeof winner->measured_at, row_text(row, 15));
    text_copy(winner->origin, sizeof winner->origin, row_text(row, 16));
    provenance->checks = sqlite3_column_int(row, 17);
    text_copy(winner->left_from, sizeof winner->left_from, row_text(row, 18));
    return config_from_text(row_text(row, 2), &winner->config, error) &&
           (winner->ties = arena_text(arena, row_text(row, 9), error)) &&
           (!*row_text(row, 20) ||
            (winner->selector = arena_text(arena, row_text(row, 20), error))) &&
           (winner->reason = arena_text(arena, row_text(row, 19), error));
}

static bool list_winners(struct connection *connection, struct query *query, struct arena *arena,
                         struct winner **list, struct error *error)
{
    *list = NULL;
    while (query_next(connection, query, error)) {
        struct winner *winner = *list = arena_array(arena, 1, sizeof *winner, error);
        query->failed = !winner || !read_winner(query->row, arena, winner, error);
        if (winner)
            list = &winner->next;
    }
    return !query->failed;
}

bool store_read_ranking(struct connection *writer, struct ranking *ranking, struct arena *arena,
                        struct error *error)
{
    struct query query = keyed_query(SELECT_WINNERS KEY_ID " ORDER BY rank", &ranking->key);
    return list_winners(writer, &query, arena, &ranking->winners, error);
}

bool store_winners(struct store *store, const struct subject *subject, struct arena *arena,
                   struct winner **winners, struct error *error)
{
    struct ranking ranking;
    winner_key_of(subject, &ranking.key);
    bool ok = store_read_ranking(&store->lookups, &ranking, arena, error);
    *winners = ranking.winners;
    return ok;
}

bool store_winner_history(struct store *store, const struct subject *subject, struct arena *arena,
                          struct winner **history, struct error *error)
{
    struct winner_key key;
    winner_key_of(subject, &key);
    struct query query =
        keyed_query("SELECT " WINNER_COLUMNS ", '', reason, NULL FROM winner_history"
                    " WHERE key_id = " KEY_ID " ORDER BY id DESC LIMIT 1000",
                    &key);
    return list_winners(&store->reader, &query, arena, history, error);
}

bool store_visit_row(struct connection *connection, sqlite3_stmt *row, ranking_visitor *visit,
                     void *context, struct error *error)
{
    struct ranking ranking;
    struct winner_key *key = &ranking.key;
    text_copy(key->device, sizeof key->device, row_text(row, 0));
    text_copy(key->op, sizeof key->op, row_text(row, 1));
    text_copy(key->dtype, sizeof key->dtype, row_text(row, 2));
    text_copy(key->options, sizeof key->options, row_text(row, 3));
    key->conditions = (struct conditions){sqlite3_column_int(row, 4), sqlite3_column_int64(row, 5),
                                          sqlite3_column_int(row, 6)};
    text_copy(key->shape, sizeof key->shape, row_text(row, 7));
    ranking.key_id = sqlite3_column_int64(row, 8);
    struct arena arena = {0};
    struct query query = {SELECT_WINNERS "? ORDER BY rank",
                          .parameters = {SQL_INTEGER(ranking.key_id)}};
    bool ok = list_winners(connection, &query, &arena, &ranking.winners, error) &&
              visit(context, &ranking, error);
    arena_free(&arena);
    return ok;
}

bool store_ranking(struct store *store, int64_t key_id, ranking_visitor *visit, void *context,
                   struct error *error)
{
    struct query query = {"SELECT " WINNER_KEY_COLUMNS
                          ", id FROM winner_keys WHERE id = ? AND " HAS_WINNERS,
                          .parameters = {SQL_INTEGER(key_id)}};
    while (query_next(&store->lookups, &query, error))
        query.failed = !store_visit_row(&store->lookups, query.row, visit, context, error);
    return !query.failed;
}

bool store_key_ids(struct store *store, int64_t **ids, size_t *count, struct error *error)
{
    struct connection connection = {0};
    /* Shapes are sorted by length first, which puts n = 64 before n = 128. */
    struct query query = {.sql = "SELECT id FROM winner_keys WHERE " HAS_WINNERS
                                 " ORDER BY device, op, dtype, options, cold, max_threads,"
                                 " transfers, length(shape), shape"};
    *ids = NULL;
    *count = 0;
    bool is_open =
        connection_open(&connection, sqlite3_db_filename(store->reader.handle, "main"), error);
    while (is_open && query_next(&connection, &query, error))
        query.failed = !array_append(ids, count, sqlite3_column_int64(query.row, 0), error);
    connection_close(&connection);
    return is_open && !query.failed;
}

bool store_node_id(struct store *store, char id[ORIGIN_SIZE], struct error *error)
{
    struct query query = {.sql = "SELECT id FROM node"};
    id[0] = '\0';
    while (query_next(&store->reader, &query, error))
        text_copy(id, ORIGIN_SIZE, row_text(query.row, 0));
    return !query.failed;
}

static bool write_winner(struct connection *writer, int64_t key_id, int rank,
                         const struct winner *winner, struct error *error)
{
    char *config = json_print(config_to_json(&winner->config), error);
    const struct provenance *provenance = &winner->provenance;
    struct query query = {"INSERT INTO winners (key_id, rank, " WINNER_COLUMNS
                          ", left_from, selector) VALUES"
                          " (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                          .parameters = {SQL_INTEGER(key_id),
                                         SQL_INTEGER(rank),
                                         SQL_TEXT(winner->kernel),
                                         SQL_INTEGER(winner->library),
                                         SQL_TEXT(config),
                                         SQL_REAL(winner->time_us.median),
                                         SQL_REAL(winner->time_us.low),
                                         SQL_REAL(winner->time_us.high),
                                         SQL_INTEGER(winner->samples),
                                         SQL_INTEGER(winner->noisy),
                                         SQL_REAL(winner->speedup_vs_default),
                                         SQL_TEXT(winner->ties),
                                         SQL_TEXT(provenance->source),
                                         SQL_TEXT(provenance->compiler),
                                         SQL_TEXT(provenance->libraries),
                                         SQL_TEXT(provenance->driver),
                                         SQL_INTEGER(winner->job_id),
                                         SQL_TEXT(winner->measured_at),
                                         SQL_TEXT(winner->origin),
                                         SQL_INTEGER(provenance->checks),
                                         SQL_TEXT(winner->left_from),
                                         SQL_TEXT(rank == 0 ? winner->selector : NULL)}};
    bool ok = config && query_run(writer, &query, error);
    free(config);
    return ok;
}

bool store_write_ranking(struct connection *writer, const struct ranking *ranking,
                         const char *reason, struct error *error)
{
    int64_t key_id = 0;
    /* The update changes nothing, but tells the store's hook that this key's winners change. */
    struct query claim =
        keyed_query("INSERT INTO winner_keys (" WINNER_KEY_COLUMNS
                    ") VALUES (?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (" WINNER_KEY_COLUMNS
                    ") DO UPDATE SET id = id",
                    &ranking->key);
    struct query find = keyed_query("SELECT " KEY_ID, &ranking->key);
    if (!query_run(writer, &claim, error) || !query_integer(writer, &find, &key_id, error))
        return false;
    struct query clear = {"DELETE FROM winners WHERE key_id = ?",
                          .parameters = {SQL_INTEGER(key_id)}};
    if (!query_run(writer, &clear, error))
        return false;
    int rank = 0;
    for (const struct winner *winner = ranking->winners; winner; winner = winner->next)
        if (!write_winner(writer, key_id, rank++, winner, error))
            return false;
    /* A trigger notes every other change. */
    struct query withdraw = {
        "UPDATE changes SET serial = (SELECT serial FROM next_serial) WHERE key_id = ?",
        .parameters = {SQL_INTEGER(key_id)}};
    if (!ranking->winners)
        return query_run(writer, &withdraw, error);
    struct query remember = {"INSERT INTO winner_history (key_id, reason, " WINNER_COLUMNS
                             ") SELECT ?1, ?2, " WINNER_COLUMNS
                             " FROM winners WHERE key_id = ?1 AND rank = 0",
                             .parameters = {SQL_INTEGER(key_id), SQL_TEXT(reason)}};
    return !reason || query_run(writer, &remember, error);
}
