#include "daemon/store/miss_store.h"

#include "daemon/store/query.h"

bool store_replace_misses(struct store *store, const struct miss *misses, size_t count,
                          struct error *error)
{
    bool ok =
        store_begin(store, error) && query_script(&store->writer, "DELETE FROM misses", error);
    for (const struct miss *miss = misses; ok && miss < misses + count; miss++) {
        struct query query = {"INSERT INTO misses VALUES (?, ?)",
                              .parameters = {SQL_TEXT(miss->request), SQL_INTEGER(miss->count)}};
        ok = query_run(&store->writer, &query, error);
    }
    return store_commit(store, ok, error);
}

bool store_each_miss(struct store *store, void (*visit)(void *context, const struct miss *miss),
                     void *context, struct error *error)
{
    struct query query = {.sql = "SELECT request, count FROM misses"};
    while (query_next(&store->reader, &query, error))
        visit(context, &(struct miss){row_text(query.row, 0), sqlite3_column_int64(query.row, 1)});
    return !query.failed;
}
