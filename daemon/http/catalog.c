/* /ops, /kernels and /suites, and the uploads at /ops/NAME and /kernels/NAME. */
#include <stdlib.h>
#include <strings.h>

#include "daemon/catalog/catalog_manager.h"
#include "daemon/catalog/upload_store.h"
#include "daemon/http/route.h"

static const char *const origin_names[] = {
    [ORIGIN_BUILT_IN] = "built_in", [ORIGIN_FOLDER] = "folder", [ORIGIN_UPLOAD] = "upload"};

static void put_dtypes(cJSON *object, unsigned dtypes)
{
    cJSON *list = json_put_list(object, "dtypes");
    for (enum type dtype = 0; dtype < DTYPE_COUNT; dtype++)
        if (dtypes >> dtype & 1)
            json_put_string(list, NULL, type_info(dtype)->name);
}

static void put_expr(cJSON *parent, const char *key, const struct expr *expr)
{
    json_put_string(parent, key, expr ? expr_text(expr) : NULL);
}

static void put_args(cJSON *object, const struct op *op)
{
    cJSON *args = json_put_list(object, "args");
    for (const struct arg *arg = op->args; arg < op->args + op->arg_count; arg++) {
        cJSON *item = json_put_object(args, NULL);
        json_put_string(item, "name", arg->name);
        json_put_string(item, "type", arg->type_name);
        if (arg->role != ROLE_SCALAR)
            json_put_string(item, "role", role_names[arg->role]);
        if (arg->amount)
            put_expr(item, arg->role == ROLE_SCALAR ? "value" : "count", arg->amount);
        else
            json_put(item, "value", cJSON_CreateNumber(arg->real));
        cJSON *shape = arg->has_shape ? json_put_list(item, "shape") : NULL;
        for (size_t axis = 0; axis < arg->axis_count; axis++)
            put_expr(shape, NULL, arg->shape[axis]);
        if (arg->transposed)
            put_expr(item, "transposed", arg->transposed);
        if (arg->leading_dim)
            put_expr(item, "leading_dim", arg->leading_dim);
        cJSON *range = arg->has_range ? json_put_list(item, "range") : NULL;
        for (size_t end = 0; range && end < 2; end++)
            json_put(range, NULL,
                     arg->range_exprs[end] ? cJSON_CreateString(expr_text(arg->range_exprs[end]))
                                           : cJSON_CreateNumber(arg->range[end]));
        if (op->constant_args >> (arg - op->args) & 1)
            json_put_boolean(item, "constant", true);
        if (arg->is_partial)
            json_put_boolean(item, "partial", true);
        if (arg->align)
            json_put(item, "align", cJSON_CreateNumber((double)arg->align));
        cJSON *types = json_put_object(item, "types");
        for (enum type dtype = 0; dtype < DTYPE_COUNT; dtype++)
            if (op->dtypes >> dtype & 1)
                json_put_string(types, type_info(dtype)->name, type_info(arg->types[dtype])->name);
    }
}

static cJSON *op_to_json(const struct op *op)
{
    cJSON *object = cJSON_CreateObject();
    json_put_string(object, "name", op->name);
    json_put_string(object, "description", op->description);
    json_put_string(object, "origin", origin_names[op->origin]);
    if (op->is_run_by_client)
        json_put_boolean(object, "run_by_client", true);
    if (op->metric)
        json_put_boolean(object, "maximize", op->maximizes);
    cJSON *aliases = json_put_list(object, "aliases");
    for (const char **alias = op->aliases; *alias; alias++)
        json_put_string(aliases, NULL, *alias);
    put_dtypes(object, op->dtypes);
    cJSON *dims = json_put_object(object, "dims"), *options = json_put_object(object, "options");
    for (size_t i = 0; i < op->dim_count; i++)
        put_expr(dims, op->dims[i].name, op->dims[i].fallback);
    for (size_t i = 0; i < op->option_count; i++)
        wire_put_option(options, &op->options[i], op->options[i].fallback);
    put_args(object, op);
    json_put_string(object, "entry", op->entry);
    json_put_string(object, "signature", op_signature(op, "void kernel", ", void *work").text);
    put_expr(object, "flops", op->flops);
    put_expr(object, "bytes", op->bytes);
    return object;
}

bool get_ops(const struct http_request *request, struct http_reply *reply, struct error *error)
{
    (void)error;
    const struct catalog *catalog = request->catalog;
    reply->json = cJSON_CreateObject();
    cJSON *list = json_put_list(reply->json, "ops");
    for (size_t i = 0; i < catalog->op_count; i++)
        json_put(list, NULL, op_to_json(catalog->ops[i]));
    return true;
}

/* A knob's formula is evaluated if it needs only the facts of a device that is present. Otherwise
 * its text is given. */
static void put_knob(cJSON *knobs, const struct knob *knob, const struct device *device)
{
    const struct value *values = knob->values;
    size_t count = knob->value_count;
    struct value *computed = NULL, facts[FACT_COUNT] = {0};
    struct error ignored;
    if (knob->formula && device && expr_slots(knob->formula) >> FACT_COUNT == 0) {
        for (size_t i = 0; i < FACT_COUNT; i++)
            facts[i].number = device->facts.of[i];
        computed = calloc(MAX_KNOB_VALUES, sizeof *computed);
        if (computed &&
            expr_values(knob->formula, facts, computed, MAX_KNOB_VALUES, &count, &ignored))
            values = computed;
    }
    cJSON *list = values ? json_put_list(knobs, knob->name) : NULL;
    for (size_t i = 0; values && i < count; i++) {
        size_t first = 0;
        while (!value_equal(&values[first], &values[i]))
            first++;
        if (first == i)
            value_put_json(list, NULL, &values[i]);
    }
    if (!values)
        put_expr(knobs, knob->name, knob->formula);
    free(computed);
}

static cJSON *kernel_to_json(const struct kernel *kernel, const struct devices *devices)
{
    struct error why;
    const struct device *device = devices_named(devices, device_kind_names[kernel->device], &why);
    bool available = device && device_can_run(device, kernel, &why);
    cJSON *object = cJSON_CreateObject();
    json_put_string(object, "name", kernel->name);
    json_put_string(object, "description", kernel->description);
    json_put_string(object, "origin", origin_names[kernel->origin]);
    json_put_string(object, "op", kernel->op->name);
    json_put_string(object, "device", device_kind_names[kernel->device]);
    put_dtypes(object, kernel->dtypes);
    json_put_boolean(object, "library", kernel->library);
    json_put_boolean(object, "compete", kernel->compete);
    if (kernel->is_for_spans)
        json_put_boolean(object, "for_spans", true);
    json_put_string(object, "unavailable", available ? NULL : why.message);
    cJSON *knobs = json_put_object(object, "knobs"), *runtime = json_put_list(object, "runtime");
    for (size_t i = 0; i < kernel->knob_count; i++) {
        put_knob(knobs, &kernel->knobs[i], device);
        if (kernel->knobs[i].runtime)
            json_put_string(runtime, NULL, kernel->knobs[i].name);
    }
    cJSON *constraints = json_put_list(object, "constraints");
    for (size_t i = 0; i < kernel->constraint_count; i++)
        put_expr(constraints, NULL, kernel->constraints[i]);
    return object;
}

bool get_kernels(const struct http_request *request, struct http_reply *reply, struct error *error)
{
    const struct node *node = request->service->node;
    const struct catalog *catalog = request->catalog;
    const cJSON *name = json_member(request->query, "op");
    const struct op *op = name ? catalog_op(catalog, name->valuestring, error) : NULL;
    if (name && !op)
        return false;
    reply->json = cJSON_CreateObject();
    cJSON *list = json_put_list(reply->json, "kernels");
    for (size_t i = 0; i < catalog->kernel_count; i++)
        if (!op || catalog->kernels[i]->op == op)
            json_put(list, NULL, kernel_to_json(catalog->kernels[i], node->devices));
    cJSON *faults = json_put_list(reply->json, "not_loaded");
    for (size_t i = 0; i < catalog->fault_count; i++)
        json_put_string(faults, NULL, catalog->faults[i].error.message);
    return true;
}

bool get_suites(const struct http_request *request, struct http_reply *reply, struct error *error)
{
    (void)error;
    const struct catalog *catalog = request->catalog;
    reply->json = cJSON_CreateObject();
    cJSON *list = json_put_list(reply->json, "suites");
    for (size_t i = 0; i < catalog->suite_count; i++) {
        cJSON *object = json_put_object(list, NULL);
        json_put_string(object, "name", catalog->suites[i]->name);
        json_put_string(object, "description", catalog->suites[i]->description);
        json_put_raw(object, "requests", catalog->suites[i]->requests);
    }
    return true;
}

static enum entry_kind kind_of(const struct http_request *request)
{
    return strcmp(request->path, "/ops/NAME") == 0 ? ENTRY_OP : ENTRY_KERNEL;
}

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

bool put_entry(const struct http_request *request, struct http_reply *reply, struct error *error)
{
    const struct node *node = request->service->node;
    struct upload upload = {.kind = kind_of(request)};
    bool replaced = false;
    bool ok = read_upload(request, &upload, error) &&
              catalog_manager_put(node, &upload, request->stop, &replaced, error);
    free(upload.text);
    if (!ok)
        return false;
    const struct catalog *newest = node_hold_catalog(node);
    ok = describe(node, newest, upload.kind, upload.name, reply, &(const char *){0}, error);
    if (ok) {
        json_put_boolean(reply->json, "replaced", replaced);
        put_notes(json_put_list(reply->json, "notes"), node->devices, request->catalog, newest,
                  &upload);
        reply->status = replaced ? 200 : 201;
    }
    catalog_free(newest);
    return ok;
}

bool get_entry(const struct http_request *request, struct http_reply *reply, struct error *error)
{
    const struct node *node = request->service->node;
    enum entry_kind kind = kind_of(request);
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

bool delete_entry(const struct http_request *request, struct http_reply *reply, struct error *error)
{
    if (!catalog_manager_delete(request->service->node, kind_of(request), request->name, error))
        return false;
    reply->json = cJSON_CreateObject();
    json_put_string(reply->json, "deleted", request->name);
    return true;
}
