#include "daemon/jobs/results.h"

#include <math.h>

#include "daemon/request/fields.h"
#include "daemon/store/job_store.h"
#include "daemon/store/peak_store.h"

bool results_subject(const struct node *node, const struct catalog *catalog, const cJSON *result,
                     struct subject *subject)
{
    static const char *const no_keys[] = {NULL};
    const char *device = cJSON_GetStringValue(json_member(result, "device"));
    struct error ignored;
    return device &&
           fields_subject(node, catalog, json_member(result, "problem"), no_keys, subject,
                          &ignored) &&
           (subject->device = devices_named(node->devices, device, &ignored)) &&
           fields_conditions(result, subject->device, &subject->conditions, &ignored);
}

static void replace_roofline(cJSON *measured, double roofline_us)
{
    cJSON_DeleteItemFromObjectCaseSensitive(measured, "roofline");
    wire_put_roofline(measured, cJSON_GetNumberValue(json_member(measured, "time_us")),
                      roofline_us);
}

static bool supply_roofline(const struct node *node, const struct catalog *catalog, cJSON *result,
                            struct error *error)
{
    cJSON *best = cJSON_GetObjectItemCaseSensitive(result, "best"), *measured = NULL;
    const cJSON *kernels = json_member(result, "kernels");
    struct subject subject;
    double roofline_us = NAN;
    if (!cJSON_IsObject(best) || !results_subject(node, catalog, result, &subject))
        return true;
    if (!store_roofline_time(node->store, &subject, &roofline_us, error))
        return false;
    if (isnan(roofline_us))
        return true;
    replace_roofline(best, roofline_us);
    cJSON_ArrayForEach (measured, kernels)
        replace_roofline(measured, roofline_us);
    return true;
}

static bool put_result(void *list, const struct result_row *row, struct error *error)
{
    cJSON *result = json_put(list, NULL, cJSON_Parse(row->result));
    if (!row->complete)
        json_put_boolean(result, "unfinished", true);
    return allocated(cJSON_AddNumberToObject(result, "position", (double)row->position), error);
}

bool results_read(const struct node *node, const struct catalog *catalog, int64_t job_id,
                  cJSON *list, struct error *error)
{
    cJSON *result = NULL;
    if (!store_results(node->store, job_id, put_result, list, error))
        return false;
    cJSON_ArrayForEach (result, list)
        if (!supply_roofline(node, catalog, result, error))
            return false;
    return true;
}
