/* The installed files that honed serves: the dashboard's at / and /web/NAME, and the description of
 * the API at /openapi.json. */
#include <stdlib.h>
#include <unistd.h>

#include "daemon/http/route.h"
#include "tuner/base/file.h"

enum { MOST_FILE_BYTES = 4 << 20 };

static const struct {
    const char *extension, *type;
} types[] = {
    {".html", "text/html; charset=utf-8"},
    {".css", "text/css; charset=utf-8"},
    {".js", "text/javascript; charset=utf-8"},
    {".svg", "image/svg+xml"},
};

/* A name has no slash, so it cannot leave the folder. */
bool get_web_file(const struct http_request *request, struct http_reply *reply, struct error *error)
{
    const char *name = strcmp(request->path, "/") == 0 ? "index.html" : request->name;
    const char *extension = strrchr(name, '.');
    char folder[PATH_MAX], path[PATH_MAX];
    for (size_t i = 0; extension && i < LENGTH(types); i++)
        if (strcmp(extension, types[i].extension) == 0)
            reply->type = types[i].type;
    if (!node_own_path(folder, "share/hone/web", error) || !path_join(path, folder, name, error))
        return false;
    if (!reply->type || access(path, F_OK) != 0)
        return fail(error, ERROR_NOT_FOUND, NULL, "the dashboard has no file \"%s\"", name);
    reply->text = file_read(path, MOST_FILE_BYTES, NULL, error);
    return reply->text != NULL;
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

/* In openapi.json, a manifest's schema is a component that only refers to a file, as in {"$ref":
 * "op.schema.json"}. This replaces it with that file, and leaves any other component as it is. */
static bool write_in(cJSON *component, struct error *error)
{
    const char *file = cJSON_GetStringValue(json_member(component, "$ref"));
    if (!file || *file == '#')
        return true;
    cJSON *schema = read_schema(file, error);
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

/* The schemas of manifests are written into the description, so that it stands alone. */
bool get_openapi(const struct http_request *request, struct http_reply *reply, struct error *error)
{
    (void)request;
    cJSON *component = NULL;
    if (!(reply->json = read_schema("openapi.json", error)))
        return false;
    const cJSON *schemas = json_member(json_member(reply->json, "components"), "schemas");
    cJSON_ArrayForEach (component, schemas)
        if (!write_in(component, error))
            return false;
    return true;
}
