#include "daemon/store/device_store.h"

#include "daemon/store/query.h"

/* Takes the keys that allow at most `most_threads`, and holds them to the device's cores. */
static bool adopt_keys(struct store *store, const struct device *device, const char *name,
                       int64_t most_threads, struct error *error)
{
    struct query query = {
        "UPDATE OR IGNORE winner_keys SET device = ?, max_threads = min(max_threads, ?)"
        " WHERE device = ? AND max_threads <= ?",
        .parameters = {SQL_TEXT(device->identity), SQL_INTEGER(device->facts.of[FACT_CORES]),
                       SQL_TEXT(name), SQL_INTEGER(most_threads)}};
    return query_run(&store->writer, &query, error);
}

/* Of the keys of a miscounted device, those that were tuned for its true number of cores go first,
 * so that they are the ones kept. */
bool store_adopt_former_names(struct store *store, const struct device *device, struct error *error)
{
    int64_t cores = device->facts.of[FACT_CORES];
    struct query peaks = {
        "UPDATE OR IGNORE peaks SET device = ? WHERE device = ?",
        .parameters = {SQL_TEXT(device->identity), SQL_TEXT(device->former_identity)}};
    return adopt_keys(store, device, device->former_identity, cores, error) &&
           adopt_keys(store, device, device->miscounted_identity, cores, error) &&
           adopt_keys(store, device, device->miscounted_identity, INT64_MAX, error) &&
           query_run(&store->writer, &peaks, error);
}
