#include "daemon/store/peak_store.h"

#include <math.h>

#include "daemon/store/query.h"

static double core_share(const struct subject *subject)
{
    int64_t all = device_conditions(subject->device).max_threads;
    return all ? (double)subject->conditions.max_threads / (double)all : 1;
}

bool store_put_peak(struct store *store, const struct subject *subject, double time_us,
                    struct error *error)
{
    const struct problem *problem = &subject->problem;
    if (subject->conditions.cold || subject->conditions.transfers || core_share(subject) < 1)
        return true;
    struct label label = problem_label(problem);
    struct query query = {"INSERT INTO peaks VALUES (?, ?, ?, ?, ?, ?)"
                          " ON CONFLICT (device, problem) DO UPDATE"
                          " SET time_us = min(time_us, excluded.time_us)",
                          .parameters = {SQL_TEXT(subject->device->identity), SQL_TEXT(label.text),
                                         SQL_TEXT(type_info(problem->dtype)->name),
                                         SQL_REAL(fmax(0, problem_flops(problem))),
                                         SQL_REAL(fmax(0, problem_bytes(problem))),
                                         SQL_REAL(time_us)}};
    return query_run(&store->writer, &query, error);
}

bool store_roofline(struct store *store, const struct device *device, struct roofline *roofline,
                    struct error *error)
{
    struct query query = {
        "SELECT dtype, flops, bytes, time_us FROM peaks WHERE device = ? ORDER BY rowid LIMIT ?",
        .parameters = {SQL_TEXT(device->identity), SQL_INTEGER(MAX_PEAKS)}};
    roofline->count = 0;
    while (query_next(&store->lookups, &query, error)) {
        sqlite3_stmt *row = query.row;
        struct peak *peak = &roofline->peaks[roofline->count];
        *peak = (struct peak){
            .flops = row_real(row, 1), .bytes = row_real(row, 2), .time_us = row_real(row, 3)};
        roofline->count += type_find(row_text(row, 0), &peak->dtype);
    }
    return !query.failed;
}

bool store_roofline_time(struct store *store, const struct subject *subject, double *time_us,
                         struct error *error)
{
    struct roofline roofline;
    if (!store_roofline(store, subject->device, &roofline, error))
        return false;
    /* With transfers the link is the bound, and that is not measured. */
    *time_us = subject->conditions.transfers
                   ? (double)NAN
                   : roofline_time_us(&roofline, &subject->problem, subject->conditions.cold,
                                      core_share(subject));
    return true;
}
