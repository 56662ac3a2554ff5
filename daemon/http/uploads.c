/* /ops/NAME and /kernels/NAME. */
#include <stdlib.h>
#include <strings.h>

#include "daemon/catalog/catalog_manager.h"
#include "daemon/catalog/upload_store.h"
#include "daemon/http/catalog.h"
#include "daemon/http/route.h"

/* Reads the request's body into the upload, whose text the caller frees. */
static bool read_upload(const struct http_request *request, struct upload *upload,
                        struct error *error)
{
    struct manifest manifest = {.error = error};
    if (!manifest_name(&manifest, request->name, "name", upload->name))
        return false;
    cJSON *json = json_parse_commented(request->body, request->body_length, "the body", error);
    const char *name = NULL;
    bool ok = json && json_string(json_member(json, "name"), "name", &name, error);
    if (ok && name && strcasecmp(name, upload->name) != 0)
        ok = fail(error, ERROR_INVALID, "name",
                  "the path says %s, and \"name\" says \"%.64s\": make them the same", upload->name,
                  name);
    if (ok && !name) {
        cJSON_DeleteItemFromObjectCaseSensitive(json, "name");
        json_put_string(json, "name", upload->name);
    }
    if (!ok)
        cJSON_Delete(json);
    return ok && (upload->text = json_print(json, error));
}

/* Sets the reply to the op or kernel. `uploaded_as` is its name as its manifest spells it, or NULL
 * if it is not an upload. */
static bool describe(const struct node *node, const struct catalog *catalog, enum entry_kind kind,
                     const char *name, struct http_reply *reply, const char **uploaded_as,
                     struct error *error)
{
    const struct op *op = kind == ENTRY_OP ? catalog_op(catalog, name, error) : NULL;
    const struct kernel *kernel =
        kind == ENTRY_KERNEL ? catalog_kernel(catalog, name, "name", error) : NULL;
    if (op) {
        reply->json = op_to_json(op);
        *uploaded_as = op->origin == ORIGIN_UPLOAD ? op->name : NULL;
    } else if (kernel) {
        reply->json = kernel_to_json(kernel, node->devices);
        *uploaded_as = kernel->origin == ORIGIN_UPLOAD ? kernel->name : NULL;
    } else {
        error->code = ERROR_NOT_FOUND;
    }
    return op || kernel;
}

static bool had_fault(const struct catalog *catalog, const struct fault *fault)
{
    for (size_t i = 0; i < catalog->fault_count; i++)
        if (strcmp(catalog->faults[i].error.message, fault->error.message) == 0)
            return true;
    return false;
}

/* Adds notes on what the sender should know, though it is no reason to refuse the upload. */
static void put_notes(cJSON *notes, const struct devices *devices, const struct catalog *before,
                      const struct catalog *after, const struct upload *upload)
{
    struct error why;
    char note[sizeof why.message + 64];
    for (size_t i = 0; i < after->fault_count; i++) {
        text_format(note, sizeof note, "not loaded: %s", after->faults[i].error.message);
        if (!had_fault(before, &after->faults[i]))
            json_put_string(notes, NULL, note);
    }
    if (upload->kind == ENTRY_OP) {
        const struct op *old = catalog_op(before, upload->name, NULL);
        const struct op *op = catalog_op(after, upload->name, NULL);
        if (old && strcmp(op_signature(old, "", "").text, op_signature(op, "", "").text) != 0)
            json_put_string(notes, NULL, "its signature has changed: send its kernels again");
        return;
    }
    const struct kernel *kernel = catalog_kernel(after, upload->name, NULL, NULL);
    if (!devices_named(devices, device_kind_names[kernel->device], &why)) {
        text_format(note, sizeof note, "it has not been compiled: %s", why.message);
        json_put_string(notes, NULL, note);
    }
}

static bool put_entry(const struct http_request *request, enum entry_kind kind,
                      struct http_reply *reply, struct error *error)
{
    const struct node *node = request->service->node;
    struct upload upload = {.kind = kind};
    bool replaced = false;
    bool ok = read_upload(request, &upload, error) &&
              catalog_manager_put(node, &upload, request->stop, &replaced, error);
    free(upload.text);
    if (!ok)
        return false;
    const struct catalog *newest = node_hold_catalog(node);
    ok = describe(node, newest, kind, upload.name, reply, &(const char *){0}, error);
    if (ok) {
        json_put_boolean(reply->json, "replaced", replaced);
        put_notes(json_put_list(reply->json, "notes"), node->devices, request->catalog, newest,
                  &upload);
        reply->status = replaced ? 200 : 201;
    }
    catalog_free(newest);
    return ok;
}

static bool get_entry(const struct http_request *request, enum entry_kind kind,
                      struct http_reply *reply, struct error *error)
{
    const struct node *node = request->service->node;
    const char *uploaded_as = NULL;
    if (!describe(node, request->catalog, kind, request->name, reply, &uploaded_as, error))
        return false;
    if (!uploaded_as)
        return true;
    char *text = upload_store_text(node->uploads, kind, uploaded_as, error);
    cJSON *manifest = text ? json_parse_object(text, strlen(text), "the upload", error) : NULL;
    free(text);
    if (manifest)
        json_put(reply->json, "manifest", manifest);
    return manifest != NULL;
}

static bool delete_entry(const struct http_request *request, enum entry_kind kind,
                         struct http_reply *reply, struct error *error)
{
    if (!catalog_manager_delete(request->service->node, kind, request->name, error))
        return false;
    reply->json = cJSON_CreateObject();
    json_put_string(reply->json, "deleted", request->name);
    return true;
}

bool put_op(const struct http_request *request, struct http_reply *reply, struct error *error)
{
    return put_entry(request, ENTRY_OP, reply, error);
}

bool get_op(const struct http_request *request, struct http_reply *reply, struct error *error)
{
    return get_entry(request, ENTRY_OP, reply, error);
}

bool delete_op(const struct http_request *request, struct http_reply *reply, struct error *error)
{
    return delete_entry(request, ENTRY_OP, reply, error);
}

bool put_kernel(const struct http_request *request, struct http_reply *reply, struct error *error)
{
    return put_entry(request, ENTRY_KERNEL, reply, error);
}

bool get_kernel(const struct http_request *request, struct http_reply *reply, struct error *error)
{
    return get_entry(request, ENTRY_KERNEL, reply, error);
}

bool delete_kernel(const struct http_request *request, struct http_reply *reply,
                   struct error *error)
{
    return delete_entry(request, ENTRY_KERNEL, reply, error);
}
