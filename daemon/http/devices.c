/* /devices and /healthz. */
#include <math.h>

#include "daemon/http/route.h"
#include "daemon/store/job_store.h"
#include "daemon/store/peak_store.h"
#include "daemon/upstream/upstream.h"

static void put_peaks(cJSON *object, const struct roofline *roofline)
{
    cJSON *gflops = json_put_object(object, "peak_gflops");
    for (enum type dtype = 0; dtype < DTYPE_COUNT; dtype++)
        if (!isnan(roofline_gflops(roofline, dtype)))
            json_put_real(gflops, type_info(dtype)->name, roofline_gflops(roofline, dtype));
    json_put_real(object, "peak_gbytes_per_s", roofline_gbytes_per_s(roofline, INFINITY));
    json_put_real(object, "peak_cache_gbytes_per_s", roofline_gbytes_per_s(roofline, 0));
}

static void put_device(cJSON *list, const struct device *device, int worker_pid,
                       const struct roofline *roofline)
{
    cJSON *object = json_put_object(list, NULL);
    json_put_string(object, "name", device->name);
    json_put_string(object, "model", device->model);
    for (size_t fact = 0; fact < FACT_COUNT; fact++)
        if (device->facts.of[fact] != 0)
            json_put_integer(object, fact_names[fact], device->facts.of[fact]);
    json_put_integer(object, "memory_bytes", (int64_t)device->memory_bytes);
    if (worker_pid)
        json_put_integer(object, "worker_pid", worker_pid);
    else
        json_put_raw(object, "worker_pid", "null");
    json_put_boolean(object, "confined", device->host->confined);
    if (!device->host->confined)
        json_put_string(object, "unconfined_reason", device->host->why_unconfined.message);
    cJSON *tools = json_put_list(object, "tools");
    for (size_t i = 0; i < LENGTH(device->tools) && device->tools[i].name; i++) {
        cJSON *tool = json_put_object(tools, NULL);
        json_put_string(tool, "name", device->tools[i].name);
        json_put_string(tool, "version", device->tools[i].version);
        json_put_string(tool, "path", device->tools[i].path);
    }
    put_peaks(object, roofline);
}

bool get_devices(const struct http_request *request, struct http_reply *reply, struct error *error)
{
    const struct devices *devices = request->service->node->devices;
    reply->json = cJSON_CreateObject();
    cJSON *present = json_put_list(reply->json, "devices");
    for (size_t i = 0; i < devices->count; i++) {
        struct roofline roofline;
        if (!store_roofline(request->service->node->store, &devices->items[i], &roofline, error))
            return false;
        put_device(present, &devices->items[i],
                   scheduler_worker_pid(request->service->scheduler, i), &roofline);
    }
    char boot_id[64] = "";
    FILE *file = fopen("/proc/sys/kernel/random/boot_id", "re");
    json_put_string(reply->json, "boot_id",
                    file && fscanf(file, "%63s", boot_id) == 1 ? boot_id : NULL);
    if (file)
        fclose(file);
    cJSON *absent = json_put_list(reply->json, "unavailable");
    for (size_t i = 0; i < devices->absent_count; i++) {
        cJSON *object = json_put_object(absent, NULL);
        json_put_string(object, "name", devices->absent[i].name);
        json_put_string(object, "reason", devices->absent[i].why.message);
    }
    return true;
}

static bool put_upstream(cJSON *health, struct upstream *upstream, struct error *error)
{
    struct upstream_status status;
    if (!upstream_status(upstream, &status, error))
        return false;
    cJSON *object = json_put_object(health, "upstream");
    json_put_string(object, "url", status.url);
    json_put_boolean(object, "up", status.is_up);
    json_put_string(object, "message", status.fault.message);
    json_put_integer(object, "unsent", status.unsent);
    return true;
}

/* Healthy means that look-ups can be answered, so it reads the database, and needs no upstream. */
bool get_health(const struct http_request *request, struct http_reply *reply, struct error *error)
{
    if (!store_jobs(request->service->node->store, NULL, INT64_MAX, 1, NULL, NULL, error))
        return false;
    reply->json = cJSON_CreateObject();
    json_put_string(reply->json, "status", "ok");
    json_put_string(reply->json, "version", HONE_VERSION);
    struct upstream *upstream = request->service->upstream;
    return !upstream || put_upstream(reply->json, upstream, error);
}
