/* /bench, which starts a job, and /jobs. */
#include <inttypes.h>
#include <poll.h>
#include <sodium.h>

#include "daemon/http/route.h"
#include "daemon/jobs/results.h"
#include "daemon/jobs/series.h"
#include "daemon/report/report.h"
#include "daemon/store/job_store.h"

enum { USUAL_JOBS = 100, MOST_JOBS = 1000, USUAL_TRIALS = 1000, MOST_TRIALS = 10000 };
enum { WATCH_PERIOD_MS = 50 };

static bool put_job(void *object, const struct job_row *job, struct error *error)
{
    (void)error;
    json_put_integer(object, "id", job->id);
    json_put_string(object, "state", job->state);
    cJSON *progress = json_put_object(object, "progress");
    json_put_integer(progress, "problems_done", job->problems_done);
    json_put_integer(progress, "problems", job->problems);
    json_put_integer(progress, "trials", job->trials);
    /* Parsed again, because cJSON reads some things that are not strict JSON. */
    json_put(object, "request", cJSON_Parse(job->request));
    json_put_integer(object, "seed", job->seed);
    json_put_string(object, "created_at", job->created_at);
    json_put_string(object, "started_at", job->started_at);
    json_put_string(object, "finished_at", job->finished_at);
    if (*job->error)
        json_put_string(object, "message", job->error);
    return true;
}

/* A workload's report is stored in its first result. */
static void move_span_reports(cJSON *job, const cJSON *results)
{
    cJSON *spans = NULL, *result = NULL;
    cJSON_ArrayForEach (result, results) {
        cJSON *report = cJSON_DetachItemFromObjectCaseSensitive(result, "span_report");
        spans = report && !spans ? json_put_list(job, "spans") : spans;
        if (report)
            json_put(spans, NULL, report);
    }
}

static bool read_job(const struct http_request *request, int64_t id, struct http_reply *reply,
                     struct error *error)
{
    const struct node *node = request->service->node;
    reply->json = cJSON_CreateObject();
    if (!store_job(node->store, id, put_job, reply->json, error))
        return false;
    cJSON *results = json_put_list(reply->json, "results");
    if (!results_read(node, request->catalog, id, results, error))
        return false;
    move_span_reports(reply->json, results);
    return series_put_fits(reply->json, results, request->catalog, error);
}

bool reply_with_job(const struct http_request *request, struct http_reply *reply,
                    struct error *error)
{
    return read_job(request, request->id, reply, error);
}

static bool may_wait(const struct http_request *request, struct error *error)
{
    return request->may_wait ||
           fail(error, ERROR_BUSY, "wait",
                "the limit of %" PRId64 " waiting clients is reached: send \"wait\": false, and "
                "poll the job",
                request->service->node->settings->max_waiting_clients);
}

/* A job whose client did not know that it must run the trials would only hold up the device. */
static bool has_its_client(const struct http_request *request, const struct bench_request *bench,
                           struct error *error)
{
    const struct op *op = bench_request_client_op(bench);
    bool offers = false;
    return json_boolean(json_member(request->query, "client"), "client", &offers, error) &&
           (!op || (offers && !bench->wait) ||
            fail(error, ERROR_INVALID, "op",
                 "a client runs the trials of %s: tune it again with the program that made it, or "
                 "send \"wait\": false to /bench?client=true, and run its steps",
                 op->name));
}

bool post_bench(const struct http_request *request, struct http_reply *reply, struct error *error)
{
    const struct service *service = request->service;
    struct bench_request bench;
    int64_t id = 0;
    bool ok = bench_request_read(&bench, service->node, request->catalog, request->body,
                                 request->body_length, randombytes_uniform(INT32_MAX), error) &&
              has_its_client(request, &bench, error) &&
              bench_request_check(&bench, scheduler_halted(service->scheduler), error) &&
              (bench.count == 0 || node_can_run_kernels(service->node, error)) &&
              (!bench.wait || may_wait(request, error)) &&
              scheduler_submit(service->scheduler, &bench, request->body, &id, error);
    bench_request_free(&bench);
    if (!ok)
        return false;
    if (bench.wait) {
        reply->awaited_job = id;
        return true;
    }
    reply->status = 202;
    text_format(reply->location, sizeof reply->location, "/jobs/%" PRId64, id);
    return read_job(request, id, reply, error);
}

/* Returns when the job has ended, when honed is stopping, or when the client has closed its
 * connection, which cancels the job. */
static void watch_connection(const struct http_request *request)
{
    struct scheduler *scheduler = request->service->scheduler;
    struct pollfd connection = {request->socket, .events = POLLRDHUP};
    while (!connection.revents && scheduler_has(scheduler, request->id) &&
           !atomic_load(request->stop))
        poll(&connection, 1, WATCH_PERIOD_MS);
    if (connection.revents)
        scheduler_cancel(scheduler, request->id);
}

bool get_job(const struct http_request *request, struct http_reply *reply, struct error *error)
{
    bool wait = false, watches = false;
    if (!json_boolean(json_member(request->query, "wait"), "wait", &wait, error) ||
        !json_boolean(json_member(request->query, "cancel_on_close"), "cancel_on_close", &watches,
                      error))
        return false;
    if (watches && request->may_wait)
        watch_connection(request);
    if (!wait || !request->may_wait || request->id == 0)
        return reply_with_job(request, reply, error);
    reply->awaited_job = request->id;
    return true;
}

bool delete_job(const struct http_request *request, struct http_reply *reply, struct error *error)
{
    scheduler_cancel(request->service->scheduler, request->id);
    if (!request->may_wait || request->id == 0)
        return get_job(request, reply, error);
    reply->awaited_job = request->id;
    return true;
}

/* One row more than the limit is asked for, to learn whether there is a next page. */
struct row_page {
    cJSON *list;
    int64_t limit, rows, last_id;
};

static bool page_has_room(struct row_page *page, int64_t id)
{
    if (page->rows++ == page->limit)
        return false;
    page->last_id = id;
    return true;
}

/* `start` is the link up to its last value, which is the id of this page's last row. */
static void put_next(cJSON *object, const struct row_page *page, const char *start)
{
    char link[128] = "";
    if (page->rows > page->limit)
        text_format(link, sizeof link, "%s%" PRId64 "&limit=%" PRId64, start, page->last_id,
                    page->limit);
    json_put_string(object, "next", link);
}

static bool list_job(void *context, const struct job_row *job, struct error *error)
{
    struct row_page *page = context;
    return !page_has_room(page, job->id) || put_job(json_put_object(page->list, NULL), job, error);
}

bool get_jobs(const struct http_request *request, struct http_reply *reply, struct error *error)
{
    const cJSON *query = request->query;
    struct row_page page = {.limit = USUAL_JOBS};
    int64_t before = JSON_MAX_INTEGER;
    int state = JOB_STATE_COUNT;
    if (!json_integer(json_member(query, "limit"), "limit", 1, MOST_JOBS, &page.limit, error) ||
        !json_integer(json_member(query, "before"), "before", 0, JSON_MAX_INTEGER, &before,
                      error) ||
        !json_choice(json_member(query, "state"), "state", job_state_names, &state, error))
        return false;
    const char *name = job_state_names[state];
    reply->json = cJSON_CreateObject();
    page.list = json_put_list(reply->json, "jobs");
    if (!store_jobs(request->service->node->store, name, before, page.limit + 1, list_job, &page,
                    error))
        return false;
    char start[64] = "/jobs?before=";
    if (name)
        text_format(start, sizeof start, "/jobs?state=%s&before=", name);
    put_next(reply->json, &page, start);
    return true;
}

static bool list_trial(void *context, const struct trial_row *trial, struct error *error)
{
    (void)error;
    struct row_page *page = context;
    if (!page_has_room(page, trial->id))
        return true;
    cJSON *object = json_put_object(page->list, NULL);
    json_put_integer(object, "id", trial->id);
    json_put_integer(object, "position", trial->position);
    json_put_raw(object, "problem", trial->problem);
    json_put_string(object, "device", trial->device);
    json_put_string(object, "kernel", trial->kernel);
    json_put_raw(object, "config", trial->config);
    json_put_string(object, "status", trial->status);
    json_put_real(object, "time_us", trial->time_us);
    json_put_string(object, "message", trial->message);
    json_put_real(object, "elapsed_s", trial->spent_s);
    if (*trial->readings)
        json_put_raw(object, "readings", trial->readings);
    if (*trial->identity) {
        json_put_string(object, "identity", trial->identity);
        json_put_raw(object, "conditions", trial->conditions);
        json_put_string(object, "source", trial->source);
    }
    return true;
}

bool get_trials(const struct http_request *request, struct http_reply *reply, struct error *error)
{
    const cJSON *query = request->query;
    struct store *store = request->service->node->store;
    struct row_page page = {.limit = USUAL_TRIALS};
    int64_t after = 0;
    if (!json_integer(json_member(query, "limit"), "limit", 1, MOST_TRIALS, &page.limit, error) ||
        !json_integer(json_member(query, "after"), "after", 0, JSON_MAX_INTEGER, &after, error) ||
        !store_job(store, request->id, NULL, NULL, error))
        return false;
    reply->json = cJSON_CreateObject();
    page.list = json_put_list(reply->json, "trials");
    if (!store_trials(store, request->id, after, page.limit + 1, list_trial, &page, error))
        return false;
    char start[64];
    text_format(start, sizeof start, "/jobs/%" PRId64 "/trials?after=", request->id);
    put_next(reply->json, &page, start);
    return true;
}

bool get_report(const struct http_request *request, struct http_reply *reply, struct error *error)
{
    struct report *report = report_open(request->service->node, request->catalog, request->id,
                                        request->query, request->stop, error);
    if (!report)
        return false;
    reply->stream = (struct http_stream){report_write_piece, report_close, report};
    reply->type = report->format->type;
    const char *rows = report->rows == ROWS_RESULTS ? "-results" : "-trials";
    text_format(reply->file_name, sizeof reply->file_name, "hone-job-%" PRId64 "%s.%s", request->id,
                json_member(request->query, "rows") ? rows : "", report->format->extension);
    return true;
}
