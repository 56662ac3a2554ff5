#include "daemon/http/route.h"

#include <stdlib.h>

#include "tuner/base/spelling.h"

#define KEYS(...) ((const char *const[]){__VA_ARGS__})

const struct route routes[] = {
    {"POST", "/bench", post_bench, KEYS("client", NULL), ROUTE_WAITS},
    {"GET", "/best", get_best, NULL, ROUTE_QUICK},
    {"GET", "/best/source", get_source, NULL, 0},
    {"GET", "/best/history", get_history, NULL, 0},
    {"GET", "/winners", get_winners, KEYS("q", "stale", "offset", "limit", NULL), 0},
    {"GET", "/misses", get_misses, KEYS(NULL), 0},
    {"GET", "/jobs", get_jobs, KEYS("state", "before", "limit", NULL), 0},
    {"GET", "/jobs/ID", get_job, KEYS("wait", "cancel_on_close", NULL), ROUTE_WAITS},
    {"DELETE", "/jobs/ID", delete_job, KEYS(NULL), ROUTE_WAITS},
    {"POST", "/jobs/ID/step", post_step, KEYS(NULL), ROUTE_TOKEN | ROUTE_QUICK},
    {"GET", "/jobs/ID/trials", get_trials, KEYS("after", "limit", NULL), 0},
    {"GET", "/jobs/ID/report", get_report, KEYS("format", "rows", "partial", NULL), ROUTE_SLOW},
    {"GET", "/export", get_export, KEYS(NULL), ROUTE_SLOW},
    {"POST", "/import", post_import, KEYS("dry_run", NULL),
     ROUTE_TOKEN | ROUTE_LARGE_BODY | ROUTE_SLOW},
    {"GET", "/changes", get_changes, KEYS("after", "devices", NULL), 0},
    {"GET", "/provenance", get_provenance, KEYS(NULL), ROUTE_SLOW},
    {"GET", "/devices", get_devices, KEYS(NULL), 0},
    {"GET", "/ops", get_ops, KEYS(NULL), 0},
    {"GET", "/kernels", get_kernels, KEYS("op", NULL), 0},
    {"GET", "/ops/NAME", get_entry, KEYS(NULL), 0},
    {"PUT", "/ops/NAME", put_entry, KEYS(NULL), ROUTE_TOKEN | ROUTE_SLOW},
    {"DELETE", "/ops/NAME", delete_entry, KEYS(NULL), ROUTE_TOKEN | ROUTE_SLOW},
    {"GET", "/kernels/NAME", get_entry, KEYS(NULL), 0},
    {"PUT", "/kernels/NAME", put_entry, KEYS(NULL), ROUTE_TOKEN | ROUTE_SLOW},
    {"DELETE", "/kernels/NAME", delete_entry, KEYS(NULL), ROUTE_TOKEN | ROUTE_SLOW},
    {"POST", "/data", post_data, KEYS(NULL), ROUTE_TOKEN | ROUTE_DATA_BODY | ROUTE_SLOW},
    {"GET", "/suites", get_suites, KEYS(NULL), 0},
    {"GET", "/healthz", get_health, KEYS(NULL), ROUTE_QUICK},
    {"GET", "/metrics", get_metrics, KEYS(NULL), 0},
    {"GET", "/openapi.json", get_openapi, KEYS(NULL), ROUTE_SLOW},
    {"GET", "/web/NAME", get_web_file, KEYS(NULL), 0},
    {"GET", "/", get_web_file, KEYS(NULL), 0},
};

const size_t route_count = LENGTH(routes);

/* A slash at the end makes no difference. */
static bool path_matches(const char *pattern, const char *path, struct route_match *match)
{
    while (*pattern) {
        size_t length = 1;
        if (*pattern == 'I') {
            length = strspn(path, "0123456789");
            if (length == 0 || length > 18)
                return false;
            match->id = strtoll(path, NULL, 10);
            pattern += strlen("ID");
        } else if (*pattern == 'N') {
            length = strcspn(path, "/");
            if (length == 0 ||
                !text_format(match->name, sizeof match->name, "%.*s", (int)length, path))
                return false;
            pattern += strlen("NAME");
        } else if (*pattern++ != *path) {
            return false;
        }
        path += length;
    }
    return !*path || strcmp(path, "/") == 0;
}

bool route_find(const char *method, const char *path, struct route_match *match,
                struct error *error)
{
    *match = (struct route_match){0};
    const char *wanted = strcmp(method, "HEAD") == 0 ? "GET" : method;
    for (const struct route *route = routes; route < routes + LENGTH(routes); route++) {
        if (!path_matches(route->path, path, match))
            continue;
        if (strcmp(route->method, wanted) == 0) {
            match->route = route;
            return true;
        }
        text_append(match->allowed, sizeof match->allowed, "%s%s", *match->allowed ? ", " : "",
                    route->method);
    }
    if (*match->allowed)
        return fail(error, ERROR_NOT_ALLOWED, NULL, "%.64s takes %s, not %.16s", path,
                    match->allowed, method);
    struct spelling spelling = {.word = path};
    for (size_t i = 0; i < LENGTH(routes); i++)
        spelling_offer(&spelling, routes[i].path);
    spelling_error(error, &spelling, NULL, "path");
    error->code = ERROR_NOT_FOUND;
    return false;
}
