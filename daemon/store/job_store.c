#include "daemon/store/job_store.h"

#include "daemon/store/query.h"

const char *const job_state_names[JOB_STATE_COUNT + 1] = {"queued", "running", "done", "cancelled",
                                                          "failed"};

#define SELECT_JOBS                                                                                \
    "SELECT id, state, request, seed, problems,"                                                   \
    " (SELECT count(*) FROM results WHERE job_id = jobs.id AND complete), trials, error,"          \
    " created_at, started_at, finished_at FROM jobs "

#define UNFINISHED "state IN ('queued', 'running')"

#define SELECT_TRIALS                                                                              \
    "SELECT id, job_id, position, problem, device, kernel, config, status, time_us, message,"      \
    " spent_s, readings, identity, conditions, source FROM trials "

struct job_visitors {
    job_visitor *job;
    trial_visitor *trial;
    result_visitor *result;
    void *context;
    size_t rows;
};

static bool on_job(void *context, sqlite3_stmt *row, struct error *error)
{
    struct job_visitors *visit = context;
    struct job_row job = {sqlite3_column_int64(row, 0),
                          row_text(row, 1),
                          row_text(row, 2),
                          sqlite3_column_int64(row, 3),
                          sqlite3_column_int64(row, 4),
                          sqlite3_column_int64(row, 5),
                          sqlite3_column_int64(row, 6),
                          row_text(row, 7),
                          row_text(row, 8),
                          row_text(row, 9),
                          row_text(row, 10)};
    visit->rows++;
    return !visit->job || visit->job(visit->context, &job, error);
}

static bool on_trial(void *context, sqlite3_stmt *row, struct error *error)
{
    const struct job_visitors *visit = context;
    struct trial_row trial = {sqlite3_column_int64(row, 0),
                              sqlite3_column_int64(row, 1),
                              sqlite3_column_int64(row, 2),
                              row_text(row, 3),
                              row_text(row, 4),
                              row_text(row, 5),
                              row_text(row, 6),
                              row_text(row, 7),
                              row_real(row, 8),
                              row_text(row, 9),
                              row_real(row, 10),
                              row_text(row, 11),
                              row_text(row, 12),
                              row_text(row, 13),
                              row_text(row, 14)};
    return visit->trial(visit->context, &trial, error);
}

static bool on_result(void *context, sqlite3_stmt *row, struct error *error)
{
    const struct job_visitors *visit = context;
    struct result_row result = {sqlite3_column_int64(row, 0), sqlite3_column_int64(row, 1),
                                sqlite3_column_int(row, 2), row_text(row, 3)};
    return visit->result(visit->context, &result, error);
}

static bool run_query(struct connection *writer, void *query, struct error *error)
{
    return query_run(writer, query, error);
}

static bool insert_job(struct connection *writer, void *context, struct error *error)
{
    struct job_row *job = context;
    struct query query = {
        "INSERT INTO jobs (request, seed, problems) VALUES (?, ?, ?)",
        .parameters = {SQL_TEXT(job->request), SQL_INTEGER(job->seed), SQL_INTEGER(job->problems)}};
    if (!query_run(writer, &query, error))
        return false;
    job->id = sqlite3_last_insert_rowid(writer->handle);
    return true;
}

bool store_add_job(struct store *store, struct job_row *job, struct error *error)
{
    return store_transact(store, insert_job, job, error);
}

bool store_start_job(struct store *store, int64_t id, struct error *error)
{
    struct query query = {"UPDATE jobs SET state = 'running', started_at = " SQL_NOW
                          " WHERE id = ? AND state = 'queued'",
                          .parameters = {SQL_INTEGER(id)}};
    return query_run(&store->writer, &query, error);
}

bool store_end_job(struct store *store, int64_t id, enum job_state state, const char *message,
                   struct error *error)
{
    struct query query = {
        "UPDATE jobs SET state = ?, error = ?, finished_at = " SQL_NOW " WHERE id = ?",
        .parameters = {SQL_TEXT(job_state_names[state]), SQL_TEXT(message), SQL_INTEGER(id)}};
    return store_transact(store, run_query, &query, error);
}

bool store_hold_turn(struct store *store, int64_t id, int change, struct error *error)
{
    struct query query = {"UPDATE jobs SET turns_held = turns_held + ? WHERE id = ?",
                          .parameters = {SQL_INTEGER(change), SQL_INTEGER(id)}};
    return query_run(&store->writer, &query, error);
}

/* Runs an UPDATE or a DELETE, and gives the number of rows that it changed. */
static bool change_rows(struct store *store, const struct query *query, int64_t *rows,
                        struct error *error)
{
    pthread_mutex_lock(&store->writer.lock);
    bool ok = query_run(&store->writer, query, error);
    *rows = ok ? sqlite3_changes(store->writer.handle) : 0;
    pthread_mutex_unlock(&store->writer.lock);
    return ok;
}

bool store_count_crashes(struct store *store, int64_t most, const char *message, int64_t *failed,
                         struct error *error)
{
    struct query count = {.sql = "UPDATE jobs SET strikes = strikes + 1, turns_held = 0"
                                 " WHERE " UNFINISHED " AND turns_held > 0"};
    struct query give_up = {"UPDATE jobs SET state = 'failed', error = ?, finished_at = " SQL_NOW
                            " WHERE " UNFINISHED " AND strikes >= ?",
                            .parameters = {SQL_TEXT(message), SQL_INTEGER(most)}};
    return query_run(&store->writer, &count, error) && change_rows(store, &give_up, failed, error);
}

static bool explain_no_job(struct store *store, int64_t id, struct error *error)
{
    int64_t newest = 0;
    struct query query = {"SELECT max(id) FROM jobs", .on_row = query_keep_integer,
                          .context = &newest};
    if (!query_run(&store->reader, &query, error))
        return false;
    if (id > 0 && id < newest)
        return fail(error, ERROR_NOT_FOUND, "id",
                    "job %lld has been removed, as only the newest are kept (max-stored-jobs): its "
                    "winners are still served",
                    (long long)id);
    return fail(error, ERROR_NOT_FOUND, "id", "there is no job %lld: GET /jobs lists them",
                (long long)id);
}

bool store_job(struct store *store, int64_t id, job_visitor *visit, void *context,
               struct error *error)
{
    struct job_visitors visitor = {.job = visit, .context = context};
    struct query query = {SELECT_JOBS "WHERE id = ?", {SQL_INTEGER(id)}, on_job, &visitor};
    return query_run(&store->reader, &query, error) &&
           (visitor.rows > 0 || explain_no_job(store, id, error));
}

bool store_jobs(struct store *store, const char *state, int64_t before, int64_t limit,
                job_visitor *visit, void *context, struct error *error)
{
    struct query query = {SELECT_JOBS
                          "WHERE (?1 IS NULL OR state = ?1) AND id < ?2 ORDER BY id DESC LIMIT ?3",
                          {SQL_TEXT(state), SQL_INTEGER(before), SQL_INTEGER(limit)},
                          on_job,
                          &(struct job_visitors){.job = visit, .context = context}};
    return query_run(&store->reader, &query, error);
}

bool store_count_jobs(struct store *store, enum job_state state, int64_t *count,
                      struct error *error)
{
    struct query query = {"SELECT count(*) FROM jobs WHERE state = ?",
                          {SQL_TEXT(job_state_names[state])},
                          query_keep_integer,
                          count};
    return query_run(&store->reader, &query, error);
}

bool store_unfinished_jobs(struct store *store, job_visitor *visit, void *context,
                           struct error *error)
{
    struct query query = {SELECT_JOBS "WHERE " UNFINISHED " ORDER BY id", .on_row = on_job,
                          .context = &(struct job_visitors){.job = visit, .context = context}};
    return query_run(&store->reader, &query, error);
}

bool store_put_trial(struct store *store, const struct trial_row *trial, struct error *error)
{
    struct query query = {
        "INSERT INTO trials (job_id, position, problem, device, kernel, config, status, time_us,"
        " message, spent_s, readings, identity, conditions, source)"
        " VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"
        " ON CONFLICT (job_id, position, kernel, config) DO UPDATE"
        " SET status = excluded.status, time_us = excluded.time_us, message = excluded.message,"
        " identity = excluded.identity, conditions = excluded.conditions, source = excluded.source",
        .parameters = {SQL_INTEGER(trial->job_id), SQL_INTEGER(trial->position),
                       SQL_TEXT(trial->problem), SQL_TEXT(trial->device), SQL_TEXT(trial->kernel),
                       SQL_TEXT(trial->config), SQL_TEXT(trial->status), SQL_REAL(trial->time_us),
                       SQL_TEXT(trial->message), SQL_REAL(trial->spent_s),
                       SQL_TEXT(trial->readings), SQL_TEXT(trial->identity),
                       SQL_TEXT(trial->conditions), SQL_TEXT(trial->source)}};
    return query_run(&store->writer, &query, error);
}

bool store_trials(struct store *store, int64_t job_id, int64_t after, int64_t limit,
                  trial_visitor *visit, void *context, struct error *error)
{
    struct query query = {SELECT_TRIALS "WHERE job_id = ? AND id > ? ORDER BY id LIMIT ?",
                          {SQL_INTEGER(job_id), SQL_INTEGER(after), SQL_INTEGER(limit)},
                          on_trial,
                          &(struct job_visitors){.trial = visit, .context = context}};
    return query_run(&store->reader, &query, error);
}

bool store_trials_at(struct store *store, int64_t job_id, int64_t position, trial_visitor *visit,
                     void *context, struct error *error)
{
    struct query query = {SELECT_TRIALS "WHERE job_id = ? AND position = ? ORDER BY +id",
                          {SQL_INTEGER(job_id), SQL_INTEGER(position)},
                          on_trial,
                          &(struct job_visitors){.trial = visit, .context = context}};
    return query_run(&store->reader, &query, error);
}

bool store_count_removed_trials(struct store *store, int64_t job_id, int64_t *count,
                                struct error *error)
{
    struct query query = {
        "SELECT trials - (SELECT count(*) FROM trials WHERE job_id = ?1) FROM jobs"
        " WHERE id = ?1 AND NOT " UNFINISHED,
        {SQL_INTEGER(job_id)},
        query_keep_integer,
        count};
    *count = 0;
    return query_run(&store->reader, &query, error);
}

bool store_prune_trials(struct store *store, int64_t kept, int64_t *removed, struct error *error)
{
    struct query query = {"DELETE FROM trials WHERE id IN (SELECT id FROM trials"
                          " WHERE id <= (SELECT max(id) FROM trials) - ?"
                          " AND job_id NOT IN (SELECT id FROM jobs WHERE " UNFINISHED
                          ") ORDER BY id LIMIT 1000)",
                          .parameters = {SQL_INTEGER(kept)}};
    return change_rows(store, &query, removed, error);
}

/* An old job that has only just ended stays until a newer one ends, so that its client can read it.
 */
#define OLD_JOBS                                                                                   \
    "(SELECT id FROM jobs WHERE id <= (SELECT max(id) FROM jobs) - ? AND finished_at <="           \
    " (SELECT finished_at FROM jobs WHERE finished_at IS NOT NULL ORDER BY id DESC LIMIT 1)"       \
    " ORDER BY id LIMIT 20)"

/* Their trials go first, in batches, as one job may have a million. */
bool store_prune_jobs(struct store *store, int64_t kept, int64_t *removed, struct error *error)
{
    struct query trials = {"DELETE FROM trials WHERE id IN (SELECT id FROM trials"
                           " WHERE job_id IN " OLD_JOBS " LIMIT 1000)",
                           .parameters = {SQL_INTEGER(kept)}};
    struct query jobs = {"DELETE FROM jobs WHERE id IN " OLD_JOBS,
                         .parameters = {SQL_INTEGER(kept)}};
    return change_rows(store, &trials, removed, error) &&
           (*removed > 0 || change_rows(store, &jobs, removed, error));
}

struct result_write {
    const struct result_row *result;
    store_work *also;
    void *context;
};

static bool write_result(struct connection *writer, void *context, struct error *error)
{
    const struct result_write *result_write = context;
    const struct result_row *result = result_write->result;
    struct query query = {"INSERT OR REPLACE INTO results VALUES (?, ?, ?, ?)",
                          .parameters = {SQL_INTEGER(result->job_id), SQL_INTEGER(result->position),
                                         SQL_INTEGER(result->complete), SQL_TEXT(result->result)}};
    return query_run(writer, &query, error) &&
           (!result_write->also || result_write->also(writer, result_write->context, error));
}

bool store_put_result(struct store *store, const struct result_row *result, store_work *also,
                      void *context, struct error *error)
{
    return store_transact(store, write_result, &(struct result_write){result, also, context},
                          error);
}

bool store_results(struct store *store, int64_t job_id, result_visitor *visit, void *context,
                   struct error *error)
{
    struct query query = {"SELECT job_id, position, complete, result FROM results WHERE job_id = ?"
                          " ORDER BY position",
                          {SQL_INTEGER(job_id)},
                          on_result,
                          &(struct job_visitors){.result = visit, .context = context}};
    return query_run(&store->reader, &query, error);
}
