#include "daemon/http/route.h"

#include <stdlib.h>

#include "tuner/base/spelling.h"

#define KEYS(...) ((const char *const[]){__VA_ARGS__})

static const struct route routes[] = {
    {"POST", "/bench", post_bench, KEYS(NULL)},
    {"GET", "/best", get_best, NULL},
    {"GET", "/best/source", get_source, NULL},
    {"GET", "/best/history", get_history, NULL},
    {"GET", "/misses", get_misses, KEYS(NULL)},
    {"GET", "/jobs", get_jobs, KEYS("state", "before", "limit", NULL)},
    {"GET", "/jobs/ID", get_job, KEYS("wait", NULL)},
    {"DELETE", "/jobs/ID", delete_job, KEYS(NULL)},
    {"GET", "/jobs/ID/trials", get_trials, KEYS("after", "limit", NULL)},
    {"GET", "/devices", get_devices, KEYS(NULL)},
    {"GET", "/ops", get_ops, KEYS(NULL)},
    {"GET", "/kernels", get_kernels, KEYS("op", NULL)},
    {"GET", "/suites", get_suites, KEYS(NULL)},
    {"GET", "/healthz", get_health, KEYS(NULL)},
    {"GET", "/", get_index, KEYS(NULL)},
};

/* A slash at the end makes no difference. */
static bool path_matches(const char *pattern, const char *path, int64_t *id)
{
    while (*pattern) {
        size_t digits = strspn(path, "0123456789");
        if (strncmp(pattern, "ID", 2) == 0 && digits > 0 && digits < 19) {
            *id = strtoll(path, NULL, 10);
            pattern += 2;
            path += digits;
        } else if (*pattern == 'I' || *pattern++ != *path++) {
            return false;
        }
    }
    return !*path || strcmp(path, "/") == 0;
}

bool route_find(const char *method, const char *path, struct route_match *match,
                struct error *error)
{
    *match = (struct route_match){0};
    const char *wanted = strcmp(method, "HEAD") == 0 ? "GET" : method;
    for (const struct route *route = routes; route < routes + LENGTH(routes); route++) {
        if (!path_matches(route->path, path, &match->id))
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

bool get_index(const struct http_request *request, struct http_reply *reply, struct error *error)
{
    (void)request, (void)error;
    reply->json = cJSON_CreateObject();
    json_put_string(reply->json, "version", HONE_VERSION);
    cJSON *list = json_put_list(reply->json, "routes");
    for (const struct route *route = routes; route < routes + LENGTH(routes); route++) {
        char line[64];
        text_format(line, sizeof line, "%s %s", route->method, route->path);
        json_put_string(list, NULL, line);
    }
    return true;
}
