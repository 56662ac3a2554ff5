/* /openapi.json: schema/openapi.json, with the schemas of manifests written into it, so that it
 * stands alone. */
#include <stdlib.h>

#include "daemon/http/route.h"
#include "tuner/base/file.h"

enum { MOST_FILE_BYTES = 4 << 20 };

/* In openapi.json, a manifest's schema is a component that only refers to a file: {"$ref":
 * "op.schema.json"}. Returns that file, or NULL for any other component. */
static const char *file_referred_to(const cJSON *component)
{
    const char *target = cJSON_GetStringValue(json_member(component, "$ref"));
    return target && *target != '#' ? target : NULL;
}

static cJSON *read_schema(const char *name, struct error *error)
{
    char folder[PATH_MAX], path[PATH_MAX];
    size_t length = 0;
    if (!node_own_path(folder, "share/hone/schema", error) || !path_join(path, folder, name, error))
        return NULL;
    char *text = file_read(path, MOST_FILE_BYTES, &length, error);
    cJSON *json = text ? json_parse_object(text, length, path, error) : NULL;
    free(text);
    if (!json)
        error->code = ERROR_SYSTEM; /* the client is not at fault */
    return json;
}

/* Makes the references within a schema lead to where it now stands. */
static bool move_references(cJSON *json, const char *component, struct error *error)
{
    cJSON *child = NULL;
    cJSON_ArrayForEach (child, json) {
        char moved[256];
        bool is_reference = child->string && strcmp(child->string, "$ref") == 0 &&
                            cJSON_IsString(child) && *child->valuestring == '#';
        if (is_reference)
            text_format(moved, sizeof moved, "#/components/schemas/%s%s", component,
                        child->valuestring + 1);
        if (is_reference ? !allocated(cJSON_SetValuestring(child, moved), error)
                         : !move_references(child, component, error))
            return false;
    }
    return true;
}

static bool write_in(cJSON *component, struct error *error)
{
    cJSON *schema = read_schema(file_referred_to(component), error);
    if (!schema)
        return false;
    cJSON_DeleteItemFromObjectCaseSensitive(schema, "$id");
    cJSON_DeleteItemFromObjectCaseSensitive(schema, "$schema");
    cJSON *reference = component->child;
    component->child = schema->child;
    schema->child = reference;
    cJSON_Delete(schema);
    return move_references(component, component->string, error);
}

bool get_openapi(const struct http_request *request, struct http_reply *reply, struct error *error)
{
    (void)request;
    cJSON *component = NULL;
    if (!(reply->json = read_schema("openapi.json", error)))
        return false;
    const cJSON *schemas = json_member(json_member(reply->json, "components"), "schemas");
    cJSON_ArrayForEach (component, schemas)
        if (file_referred_to(component) && !write_in(component, error))
            return false;
    return true;
}
