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

static struct job_row job_of(sqlite3_stmt *row)
{
    return (struct job_row){.id = sqlite3_column_int64(row, 0),
                            .state = row_text(row, 1),
                            .request = row_text(row, 2),
                            .seed = sqlite3_column_int64(row, 3),
                            .problems = sqlite3_column_int64(row, 4),
                            .problems_done = sqlite3_column_int64(row, 5),
                            .trials = sqlite3_column_int64(row, 6),
                            .error = row_text(row, 7),
                            .created_at = row_text(row, 8),
                            .started_at = row_text(row, 9),
                            .finished_at = row_text(row, 10)};
}

static bool visit_jobs(struct store *store, struct query *query, job_visitor *visit, void *context,
                       struct error *error)
{
    while (query_next(&store->reader, query, error)) {
        struct job_row job = job_of(query->row);
        query->failed = visit && !visit(context, &job, error);
    }
    return !query->failed;
}

static bool visit_trials(struct store *store, struct query *query, trial_visitor *visit,
                         void *context, struct error *error)
{
    while (query_next(&store->reader, query, error)) {
        sqlite3_stmt *row = query->row;
        struct trial_row trial = {.id = sqlite3_column_int64(row, 0),
                                  .job_id = sqlite3_column_int64(row, 1),
                                  .position = sqlite3_column_int64(row, 2),
                                  .problem = row_text(row, 3),
                                  .device = row_text(row, 4),
                                  .kernel = row_text(row, 5),
                                  .config = row_text(row, 6),
                                  .status = row_text(row, 7),
                                  .time_us = row_real(row, 8),
                                  .message = row_text(row, 9),
                                  .spent_s = row_real(row, 10),
                                  .readings = row_text(row, 11),
                                  .identity = row_text(row, 12),
                                  .conditions = row_text(row, 13),
                                  .source = row_text(row, 14)};
        query->failed = !visit(context, &trial, error);
    }
    return !query->failed;
}

bool store_add_job(struct store *store, struct job_row *job, struct error *error)
{
    struct query query = {
        "INSERT INTO jobs (request, seed, problems) VALUES (?, ?, ?)",
        .parameters = {SQL_TEXT(job->request), SQL_INTEGER(job->seed), SQL_INTEGER(job->problems)}};
    bool ok = store_begin(store, error) && query_run(&store->writer, &query, error);
    if (ok)
        job->id = sqlite3_last_insert_rowid(store->writer.handle);
    return store_commit(store, ok, error);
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
    bool ok = store_begin(store, error) && query_run(&store->writer, &query, error);
    return store_commit(store, ok, error);
}

bool store_hold_turn(struct store *store, int64_t id, int change, struct error *error)
{
    struct query query = {"UPDATE jobs SET turns_held = turns_held + ? WHERE id = ?",
                          .parameters = {SQL_INTEGER(change), SQL_INTEGER(id)}};
    return query_run(&store->writer, &query, error);
}

/* Runs an UPDATE or a DELETE, and gives the number of rows that it changed. */
static bool change_rows(struct store *store, struct query *query, int64_t *rows,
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
    struct query query = {.sql = "SELECT max(id) FROM jobs"};
    if (!query_integer(&store->reader, &query, &newest, error))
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
    struct query query = {SELECT_JOBS "WHERE id = ?", .parameters = {SQL_INTEGER(id)}};
    bool found = false;
    while (query_next(&store->reader, &query, error)) {
        struct job_row job = job_of(query.row);
        found = true;
        query.failed = visit && !visit(context, &job, error);
    }
    return !query.failed && (found || explain_no_job(store, id, error));
}

bool store_jobs(struct store *store, const char *state, int64_t before, int64_t limit,
                job_visitor *visit, void *context, struct error *error)
{
    struct query query = {SELECT_JOBS
                          "WHERE (?1 IS NULL OR state = ?1) AND id < ?2 ORDER BY id DESC LIMIT ?3",
                          .parameters = {SQL_TEXT(state), SQL_INTEGER(before), SQL_INTEGER(limit)}};
    return visit_jobs(store, &query, visit, context, error);
}

bool store_interrupted_twin(struct store *store, int64_t id, int64_t *twin, struct error *error)
{
    struct query query = {"SELECT id * (state IN ('cancelled', 'failed')) FROM jobs"
                          " WHERE id BETWEEN ?1 - 1000 AND ?1 - 1 AND trials > 0"
                          " AND request = (SELECT request FROM jobs WHERE id = ?1)"
                          " ORDER BY id DESC LIMIT 1",
                          .parameters = {SQL_INTEGER(id)}};
    *twin = 0;
    while (query_next(&store->reader, &query, error))
        *twin = sqlite3_column_int64(query.row, 0);
    return !query.failed;
}

bool store_count_jobs(struct store *store, enum job_state state, int64_t *count,
                      struct error *error)
{
    struct query query = {"SELECT count(*) FROM jobs WHERE state = ?",
                          .parameters = {SQL_TEXT(job_state_names[state])}};
    return query_integer(&store->reader, &query, count, error);
}

bool store_unfinished_jobs(struct store *store, job_visitor *visit, void *context,
                           struct error *error)
{
    struct query query = {.sql = SELECT_JOBS "WHERE " UNFINISHED " ORDER BY id"};
    return visit_jobs(store, &query, visit, context, error);
}

/* This is false where a resumed job has measured the candidate again, as something had changed. */
#define SAME_CONTEXT                                                                               \
    "(identity, conditions, source) IS (excluded.identity, excluded.conditions, excluded.source)"

bool store_put_trial(struct store *store, const struct trial_row *trial, struct error *error)
{
    struct query query = {
        "INSERT INTO trials (job_id, position, problem, device, kernel, config, status, time_us,"
        " message, spent_s, readings, identity, conditions, source)"
        " VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"
        " ON CONFLICT (job_id, position, kernel, config) DO UPDATE"
        " SET status = excluded.status, time_us = excluded.time_us, message = excluded.message,"
        " spent_s = iif(" SAME_CONTEXT ", spent_s, excluded.spent_s),"
        " readings = iif(" SAME_CONTEXT ", readings, excluded.readings),"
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
    struct query query = {
        SELECT_TRIALS "WHERE job_id = ? AND id > ? ORDER BY id LIMIT ?",
        .parameters = {SQL_INTEGER(job_id), SQL_INTEGER(after), SQL_INTEGER(limit)}};
    return visit_trials(store, &query, visit, context, error);
}

bool store_trials_at(struct store *store, int64_t job_id, int64_t position, trial_visitor *visit,
                     void *context, struct error *error)
{
    struct query query = {SELECT_TRIALS "WHERE job_id = ? AND position = ? ORDER BY +id",
                          .parameters = {SQL_INTEGER(job_id), SQL_INTEGER(position)}};
    return visit_trials(store, &query, visit, context, error);
}

bool store_trials_of(struct store *store, const char *problem, int64_t limit, trial_visitor *visit,
                     void *context, struct error *error)
{
    struct query query = {SELECT_TRIALS "WHERE problem = ? ORDER BY id DESC LIMIT ?",
                          .parameters = {SQL_TEXT(problem), SQL_INTEGER(limit)}};
    return visit_trials(store, &query, visit, context, error);
}

bool store_recent_problems(struct store *store, const char *op, int64_t limit,
                           bool (*visit)(void *context, const char *problem, struct error *error),
                           void *context, struct error *error)
{
    struct query query = {
        "SELECT problem FROM (SELECT DISTINCT problem FROM (SELECT problem FROM trials"
        " ORDER BY id DESC LIMIT ?)) WHERE json_extract(problem, '$.op') = ? LIMIT 64",
        .parameters = {SQL_INTEGER(limit), SQL_TEXT(op)}};
    while (query_next(&store->reader, &query, error))
        query.failed = !visit(context, row_text(query.row, 0), error);
    return !query.failed;
}

bool store_count_removed_trials(struct store *store, int64_t job_id, int64_t *count,
                                struct error *error)
{
    struct query query = {
        "SELECT trials - (SELECT count(*) FROM trials WHERE job_id = ?1) FROM jobs"
        " WHERE id = ?1 AND NOT " UNFINISHED,
        .parameters = {SQL_INTEGER(job_id)}};
    return query_integer(&store->reader, &query, count, error);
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

bool store_put_result(struct store *store, const struct result_row *result, store_work *also,
                      void *context, struct error *error)
{
    struct query query = {"INSERT OR REPLACE INTO results VALUES (?, ?, ?, ?)",
                          .parameters = {SQL_INTEGER(result->job_id), SQL_INTEGER(result->position),
                                         SQL_INTEGER(result->complete), SQL_TEXT(result->result)}};
    bool ok = store_begin(store, error) && query_run(&store->writer, &query, error) &&
              (!also || also(&store->writer, context, error));
    return store_commit(store, ok, error);
}

bool store_results(struct store *store, int64_t job_id, result_visitor *visit, void *context,
                   struct error *error)
{
    struct query query = {"SELECT position, complete, result FROM results WHERE job_id = ?"
                          " ORDER BY position",
                          .parameters = {SQL_INTEGER(job_id)}};
    while (query_next(&store->reader, &query, error)) {
        struct result_row result = {job_id, sqlite3_column_int64(query.row, 0),
                                    sqlite3_column_int(query.row, 1), row_text(query.row, 2)};
        query.failed = !visit(context, &result, error);
    }
    return !query.failed;
}
