#include "daemon/request/suite_request.h"

static const struct op *op_of(const struct catalog *catalog, const cJSON *request,
                              struct error *error)
{
    const char *name = "";
    return json_string(json_member(request, "op"), "op", &name, error)
               ? catalog_op(catalog, name, error)
               : NULL;
}

static bool is_another_ops_variable(const struct catalog *catalog, const cJSON *requests,
                                    const struct op *op, const char *key)
{
    struct error ignored;
    for (const cJSON *request = requests->child; request; request = request->next) {
        const struct op *other = op_of(catalog, request, &ignored);
        if (other && op_has_variable(other, key) && !op_has_variable(op, key))
            return true;
    }
    return false;
}

static bool put_over(cJSON *object, const cJSON *member, struct error *error)
{
    cJSON *copy = cJSON_Duplicate(member, true);
    cJSON_DeleteItemFromObjectCaseSensitive(object, member->string);
    if (cJSON_AddItemToObject(object, member->string, copy))
        return true;
    cJSON_Delete(copy);
    return fail_memory(error);
}

/* Dims and "shapes" stand in place of each other, and knobs are replaced one by one. */
static bool override(cJSON *request, const struct op *op, const cJSON *member, struct error *error)
{
    cJSON *knobs = cJSON_GetObjectItemCaseSensitive(request, "knobs");
    if (strcmp(member->string, "knobs") == 0 && cJSON_IsObject(member) && cJSON_IsObject(knobs)) {
        for (const cJSON *knob = member->child; knob; knob = knob->next)
            if (!put_over(knobs, knob, error))
                return false;
        return true;
    }
    for (size_t i = 0; i < op->dim_count; i++) {
        if (strcmp(member->string, "shapes") == 0)
            cJSON_DeleteItemFromObjectCaseSensitive(request, op->dims[i].name);
        else if (strcmp(member->string, op->dims[i].name) == 0)
            cJSON_DeleteItemFromObjectCaseSensitive(request, "shapes");
    }
    return put_over(request, member, error);
}

static bool complete(const struct catalog *catalog, const cJSON *requests, cJSON *request,
                     const cJSON *json, struct error *error)
{
    const struct op *op = op_of(catalog, request, error);
    if (!op || !(json_member(request, "device") ||
                 allocated(cJSON_AddStringToObject(request, "device", "all"), error)))
        return false;
    for (const cJSON *member = json->child; member; member = member->next)
        if (!cJSON_IsNull(member) && strcmp(member->string, "op") != 0 &&
            !is_another_ops_variable(catalog, requests, op, member->string) &&
            !override(request, op, member, error))
            return false;
    return true;
}

cJSON *suite_request_expand(const struct catalog *catalog, const struct suite *suite,
                            const cJSON *json, struct error *error)
{
    const struct op *only = NULL;
    if (json_member(json, "op") && !(only = op_of(catalog, json, error)))
        return NULL;
    cJSON *requests = allocated(cJSON_Parse(suite->requests), error);
    for (cJSON *request = requests ? requests->child : NULL, *next; request; request = next) {
        next = request->next;
        if (only && op_of(catalog, request, error) != only) {
            cJSON_Delete(cJSON_DetachItemViaPointer(requests, request));
        } else if (!complete(catalog, requests, request, json, error)) {
            cJSON_Delete(requests);
            return NULL;
        }
    }
    return requests;
}
