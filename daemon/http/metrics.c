/* /metrics, in Prometheus' text format. Every label's value comes from one of hone's own tables, so
 * their number is bounded, and none needs escaping. */
#include "daemon/core/metrics.h"

#include <stdlib.h>

#include "daemon/http/route.h"
#include "daemon/store/job_store.h"
#include "daemon/upstream/upstream.h"
#include "daemon/winners/winner_index.h"

static const char *const match_names[MATCH_COUNT] = {[MATCH_EXACT] = "exact",
                                                     [MATCH_SPAN] = "span",
                                                     [MATCH_NEAREST] = "nearest",
                                                     [MATCH_NONE] = "none"};

struct metrics_writer {
    FILE *out;
    const char *family; /* the one in hand */
};

static void begin_family(struct metrics_writer *writer, const char *name, const char *type,
                         const char *help)
{
    writer->family = name;
    fprintf(writer->out, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, type);
}

static void write_labelled(struct metrics_writer *writer, const char *label, const char *text,
                           double value)
{
    fprintf(writer->out, "%s{%s=\"%s\"} %.17g\n", writer->family, label, text, value);
}

static void write_single(struct metrics_writer *writer, const char *name, const char *type,
                         const char *help, double value)
{
    begin_family(writer, name, type, help);
    fprintf(writer->out, "%s %.17g\n", name, value);
}

static bool write_jobs(struct metrics_writer *writer, const struct node *node, struct error *error)
{
    int64_t counts[JOB_STATE_COUNT] = {0};
    begin_family(writer, "hone_jobs", "gauge", "Jobs in the store.");
    for (enum job_state state = 0; state < JOB_STATE_COUNT; state++) {
        if (!store_count_jobs(node->store, state, &counts[state], error))
            return false;
        write_labelled(writer, "state", job_state_names[state], (double)counts[state]);
    }
    write_single(writer, "hone_queue_depth", "gauge", "Jobs that are waiting for a device.",
                 (double)counts[JOB_QUEUED]);
    begin_family(writer, "hone_trials_total", "counter", "Trials that have ended.");
    for (enum trial_status status = 0; status < TRIAL_STATUS_COUNT; status++)
        write_labelled(writer, "status", trial_status_names[status],
                       (double)node->metrics->trials[status]);
    return true;
}

static bool write_winners(struct metrics_writer *writer, const struct node *node,
                          struct error *error)
{
    struct winner_page stale = {.words = "", .filter = STALE_ONLY};
    if (!winner_index_page(node, &stale, error))
        return false;
    write_single(writer, "hone_winners", "gauge", "Problems that have a winner on this node.",
                 (double)stale.served_total);
    write_single(writer, "hone_stale_winners", "gauge",
                 "Winners measured with another source, compiler, library, driver or checks.",
                 (double)stale.total);
    begin_family(writer, "hone_lookups_total", "counter", "Look-ups of a winner.");
    for (enum match match = 0; match < MATCH_COUNT; match++)
        write_labelled(writer, "match", match_names[match], (double)node->metrics->lookups[match]);
    return true;
}

static void write_builds_and_workers(struct metrics_writer *writer, const struct service *service)
{
    const struct node *node = service->node;
    const struct cache *cache = node->host->builder.cache;
    write_single(writer, "hone_compile_cache_hits_total", "counter",
                 "Builds that were found in the cache.", (double)cache->hits);
    write_single(writer, "hone_compile_cache_misses_total", "counter", "Builds that were compiled.",
                 (double)cache->misses);
    write_single(writer, "hone_compile_cache_bytes", "gauge", "The size of the build cache.",
                 (double)cache->bytes);
    begin_family(writer, "hone_worker_restarts_total", "counter", "Workers that were replaced.");
    for (size_t i = 0; i < node->devices->count; i++)
        write_labelled(writer, "device", node->devices->items[i].name,
                       (double)scheduler_worker_restarts(service->scheduler, i));
    write_single(writer, "hone_start_time_seconds", "gauge", "When honed started, since 1970.",
                 node->metrics->started_at_s);
    begin_family(writer, "hone_build_info", "gauge", "Always 1.");
    write_labelled(writer, "version", HONE_VERSION, 1);
}

static bool write_upstream(struct metrics_writer *writer, struct upstream *upstream,
                           struct error *error)
{
    struct upstream_status status;
    if (!upstream_status(upstream, &status, error))
        return false;
    write_single(writer, "hone_upstream_up", "gauge", "1 if learning and sending both work.",
                 status.is_up);
    write_single(writer, "hone_upstream_unsent_winners", "gauge",
                 "Winners that the upstream has not seen.", (double)status.unsent);
    write_single(writer, "hone_upstream_sent_winners_total", "counter",
                 "Winners that were sent to the upstream.", (double)status.sent);
    write_single(writer, "hone_upstream_learned_winners_total", "counter",
                 "Winners that were added or replaced from the upstream.", (double)status.learned);
    write_single(writer, "hone_upstream_failures_total", "counter",
                 "Attempts to learn or to send that failed.", (double)status.failures);
    return true;
}

/* A request that matched no route has the method and the route "other". */
static void begin_route_sample(struct metrics_writer *writer, const char *suffix, size_t route)
{
    fprintf(writer->out, "%s%s{method=\"%s\",route=\"%s\"", writer->family, suffix,
            route < route_count ? routes[route].method : "other",
            route < route_count ? routes[route].path : "other");
}

static void write_latency(struct metrics_writer *writer, size_t route,
                          const struct route_metrics *counts)
{
    unsigned long up_to[LATENCY_BOUNDS + 1], all = 0;
    for (size_t i = 0; i <= LATENCY_BOUNDS; i++)
        up_to[i] = all += counts->buckets[i];
    if (all == 0)
        return;
    for (size_t i = 0; i <= LATENCY_BOUNDS; i++) {
        begin_route_sample(writer, "_bucket", route);
        if (i < LATENCY_BOUNDS)
            fprintf(writer->out, ",le=\"%g\"} %lu\n", latency_bounds_s[i], up_to[i]);
        else
            fprintf(writer->out, ",le=\"+Inf\"} %lu\n", all);
    }
    begin_route_sample(writer, "_sum", route);
    fprintf(writer->out, "} %.9f\n", (double)counts->time_ns / 1e9);
    begin_route_sample(writer, "_count", route);
    fprintf(writer->out, "} %lu\n", all);
}

static void write_requests(struct metrics_writer *writer, const struct metrics *metrics)
{
    begin_family(writer, "hone_http_requests_total", "counter", "Requests that were answered.");
    for (size_t route = 0; route <= route_count; route++)
        for (int i = 0; i < STATUS_COUNT; i++) {
            unsigned long count = metrics->routes[route].statuses[i];
            if (count == 0)
                continue;
            begin_route_sample(writer, "", route);
            fprintf(writer->out, ",code=\"%d\"} %lu\n", FIRST_STATUS + i, count);
        }
    begin_family(writer, "hone_http_request_duration_seconds", "histogram",
                 "The time to make a reply, less any wait for a job.");
    for (size_t route = 0; route <= route_count; route++)
        write_latency(writer, route, &metrics->routes[route]);
}

bool get_metrics(const struct http_request *request, struct http_reply *reply, struct error *error)
{
    const struct node *node = request->service->node;
    size_t length = 0;
    struct metrics_writer writer = {.out =
                                        allocated(text_stream_open(&reply->text, &length), error)};
    if (!writer.out)
        return false;
    reply->type = "text/plain; version=0.0.4; charset=utf-8";
    struct upstream *upstream = request->service->upstream;
    bool ok = write_jobs(&writer, node, error) && write_winners(&writer, node, error) &&
              (!upstream || write_upstream(&writer, upstream, error));
    write_builds_and_workers(&writer, request->service);
    write_requests(&writer, node->metrics);
    return (text_stream_close(writer.out, &reply->text) || fail_memory(error)) && ok;
}
