#include "daemon/store/winner_store.h"

#include <stdlib.h>

#include "daemon/store/query.h"
#include "tuner/base/json_read.h"

#define WINNER_COLUMNS                                                                             \
    "kernel, library, config, time_us, low_us, high_us, samples, noisy, speedup, ties,"            \
    " source_hash, compiler, libraries, driver, job_id, measured_at"

#define ALL_BUT_SHAPE                                                                              \
    "device = ?1 AND op = ?2 AND dtype = ?3 AND options = ?4 AND cold = ?5 AND max_threads = ?6"   \
    " AND transfers = ?7"
#define KEY_ID "(SELECT id FROM winner_keys WHERE " ALL_BUT_SHAPE " AND shape = ?8)"

enum { SHAPE_PARAMETER = 7 };

/* The two parts of a key that are JSON. Names are identifiers, so they need no escaping. */
struct key {
    char shape[MAX_DIMS * (NAME_SIZE + 24)];
    char options[MAX_OPTIONS * (NAME_SIZE + 24)];
};

struct member {
    const char *name;
    int64_t value;
};

static int by_name(const void *a, const void *b)
{
    return strcmp(((const struct member *)a)->name, ((const struct member *)b)->name);
}

/* Sorted, so that reordering an op.json does not lose its winners. */
static void write_members(struct member *members, size_t count, char *text, size_t size)
{
    qsort(members, count, sizeof *members, by_name);
    text_copy(text, size, "{");
    for (size_t i = 0; i < count; i++)
        text_append(text, size, "%s\"%s\":%lld", i ? "," : "", members[i].name,
                    (long long)members[i].value);
    text_append(text, size, "}");
}

/* The query borrows from `key`. */
static struct query keyed_query(const char *sql, const struct subject *subject, struct key *key)
{
    const struct problem *problem = &subject->problem;
    const struct op *op = problem->op;
    struct member dims[MAX_DIMS], options[MAX_OPTIONS];
    size_t option_count = 0;
    for (size_t i = 0; i < op->dim_count; i++)
        dims[i] = (struct member){op->dims[i].name, problem->dims[i]};
    for (size_t i = 0; i < op->option_count; i++)
        if (problem->options[i] != op->options[i].fallback)
            options[option_count++] = (struct member){op->options[i].name, problem->options[i]};
    write_members(dims, op->dim_count, key->shape, sizeof key->shape);
    write_members(options, option_count, key->options, sizeof key->options);
    return (struct query){
        sql, .parameters = {SQL_TEXT(subject->device->identity), SQL_TEXT(op->name),
                            SQL_TEXT(type_info(problem->dtype)->name), SQL_TEXT(key->options),
                            SQL_INTEGER(subject->conditions.cold),
                            SQL_INTEGER(subject->conditions.max_threads),
                            SQL_INTEGER(subject->conditions.transfers), SQL_TEXT(key->shape)}};
}

struct listing {
    struct arena *arena;
    struct winner **tail;
};

static bool on_winner(void *context, sqlite3_stmt *row, struct error *error)
{
    struct listing *listing = context;
    struct winner *winner = arena_array(listing->arena, 1, sizeof *winner, error);
    if (!winner)
        return false;
    *listing->tail = winner;
    listing->tail = &winner->next;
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
    return config_from_text(row_text(row, 2), &winner->config, error) &&
           (winner->ties = arena_text(listing->arena, row_text(row, 9), error)) &&
           (winner->reason = arena_text(listing->arena, row_text(row, 16), error));
}

static bool list_winners(struct store *store, const char *sql, const struct subject *subject,
                         struct listing listing, struct error *error)
{
    struct key key;
    struct query query = keyed_query(sql, subject, &key);
    query.on_row = on_winner;
    query.context = &listing;
    *listing.tail = NULL;
    return query_run(&store->reader, &query, error);
}

bool store_winners(struct store *store, const struct subject *subject, struct arena *arena,
                   struct winner **winners, struct error *error)
{
    return list_winners(
        store, "SELECT " WINNER_COLUMNS ", '' FROM winners WHERE key_id = " KEY_ID " ORDER BY rank",
        subject, (struct listing){arena, winners}, error);
}

bool store_winner_history(struct store *store, const struct subject *subject, struct arena *arena,
                          struct winner **history, struct error *error)
{
    return list_winners(store,
                        "SELECT " WINNER_COLUMNS
                        ", reason FROM winner_history WHERE key_id = " KEY_ID
                        " ORDER BY id DESC LIMIT 1000",
                        subject, (struct listing){arena, history}, error);
}

struct shapes {
    const struct problem *like;
    struct problem *items;
    size_t count;
};

/* A shape from when the op had other dims is passed over. */
static bool on_shape(void *context, sqlite3_stmt *row, struct error *error)
{
    struct shapes *shapes = context;
    struct problem problem = *shapes->like;
    struct config dims;
    if (!config_from_text(row_text(row, 0), &dims, error))
        return false;
    for (size_t i = 0; i < problem.op->dim_count; i++) {
        const struct value *size = config_get(&dims, problem.op->dims[i].name);
        if (!size || dims.count != problem.op->dim_count)
            return true;
        problem.dims[i] = size->number;
    }
    struct problem *grown = array_grow(shapes->items, shapes->count, sizeof *grown, error);
    if (!grown)
        return false;
    grown[shapes->count++] = problem;
    shapes->items = grown;
    return true;
}

static int by_distance(const void *a, const void *b, void *from)
{
    double x = problem_distance(a, from), y = problem_distance(b, from);
    return (x > y) - (x < y);
}

bool store_tuned_shapes(struct store *store, const struct subject *subject, struct problem **shapes,
                        size_t *count, struct error *error)
{
    struct key key;
    struct shapes found = {.like = &subject->problem};
    struct query query =
        keyed_query("SELECT shape FROM winner_keys WHERE " ALL_BUT_SHAPE, subject, &key);
    query.parameters[SHAPE_PARAMETER].type = 0;
    query.on_row = on_shape;
    query.context = &found;
    bool ok = query_run(&store->reader, &query, error);
    if (ok && found.items)
        qsort_r(found.items, found.count, sizeof *found.items, by_distance, (void *)found.like);
    *shapes = found.items;
    *count = found.count;
    return ok;
}

static bool write_winner(struct connection *writer, int64_t key_id, int rank,
                         const struct winner *winner, struct error *error)
{
    char *config = json_print(config_to_json(&winner->config), error);
    const struct provenance *provenance = &winner->provenance;
    struct query query = {
        "INSERT INTO winners (key_id, rank, " WINNER_COLUMNS ") VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?,"
        " ?, ?, ?, ?, ?, ?, ?, ?, coalesce(nullif(?, ''), " SQL_NOW "))",
        .parameters = {SQL_INTEGER(key_id), SQL_INTEGER(rank), SQL_TEXT(winner->kernel),
                       SQL_INTEGER(winner->library), SQL_TEXT(config),
                       SQL_REAL(winner->time_us.median), SQL_REAL(winner->time_us.low),
                       SQL_REAL(winner->time_us.high), SQL_INTEGER(winner->samples),
                       SQL_INTEGER(winner->noisy), SQL_REAL(winner->speedup_vs_default),
                       SQL_TEXT(winner->ties), SQL_TEXT(provenance->source),
                       SQL_TEXT(provenance->compiler), SQL_TEXT(provenance->libraries),
                       SQL_TEXT(provenance->driver), SQL_INTEGER(winner->job_id),
                       SQL_TEXT(winner->measured_at)}};
    bool ok = config && query_run(writer, &query, error);
    free(config);
    return ok;
}

bool store_write_winners(struct connection *writer, const struct winners_update *update,
                         struct error *error)
{
    struct key key;
    int64_t key_id = 0;
    struct query claim = keyed_query(
        "INSERT INTO winner_keys (device, op, dtype, options, cold, max_threads, transfers, shape)"
        " VALUES (?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET id = id RETURNING id",
        update->subject, &key);
    claim.on_row = query_keep_integer;
    claim.context = &key_id;
    if (!query_run(writer, &claim, error))
        return false;
    struct query clear = {"DELETE FROM winners WHERE key_id = ?",
                          .parameters = {SQL_INTEGER(key_id)}};
    if (!query_run(writer, &clear, error))
        return false;
    int rank = 0;
    for (const struct winner *winner = update->winners; winner; winner = winner->next)
        if (!write_winner(writer, key_id, rank++, winner, error))
            return false;
    struct query remember = {"INSERT INTO winner_history (key_id, reason, " WINNER_COLUMNS
                             ") SELECT ?1, ?2, " WINNER_COLUMNS
                             " FROM winners WHERE key_id = ?1 AND rank = 0",
                             .parameters = {SQL_INTEGER(key_id), SQL_TEXT(update->reason)}};
    return !update->reason || query_run(writer, &remember, error);
}
