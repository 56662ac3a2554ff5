#include "tuner/catalog/op_reference.h"

#include "tuner/base/file.h"
#include "tuner/base/json_write.h"
#include "tuner/catalog/kernel.h"
#include "tuner/catalog/npy.h"

static const char *const reference_keys[] = {"source", "sources", "entry", "flags", "link", NULL};

/* An upload may not name a file on the daemon's disk, and gives the id from POST /data. */
static bool load_array(const struct manifest *manifest, const cJSON *json, struct array_file *array)
{
    struct error *error = manifest->error;
    const char *name = NULL;
    char path[PATH_MAX];
    if (!json)
        return true;
    if (!json_string(json, json->string, &name, error))
        return false;
    if (digest_read(&array->id, name))
        return true;
    if (manifest->origin == ORIGIN_UPLOAD)
        return fail_mismatch(error, json, json->string, "the id that POST /data gave for the file");
    if (!path_beside(path, manifest->path, name, error) ||
        !npy_read_header(path, &(struct npy){0}, error))
        return fail_at(error, "%.200s", name);
    FILE *file = fopen(path, "re");
    bool ok = (file && digest_add_stream(&array->id, file, NULL)) ||
              fail_errno(error, "cannot read %s", path);
    if (file)
        fclose(file);
    return ok && (array->path = arena_text(manifest->arena, path, error));
}

bool op_load_arrays(const struct manifest *manifest, const cJSON *json, struct op *op)
{
    struct error *error = manifest->error;
    const cJSON *item = json_member(json, "args")->child;
    const char *drawn = NULL;
    for (struct arg *arg = op->args; item; item = item->next, arg++) {
        const cJSON *data = json_member(item, "data"), *answer = json_member(item, "answer");
        if (data && arg->role != ROLE_IN && arg->role != ROLE_INOUT)
            return fail(error, ERROR_INVALID, "data", "%s is no input array, so it takes no data",
                        arg->name);
        if (answer && arg->role != ROLE_OUT && arg->role != ROLE_INOUT)
            return fail(error, ERROR_INVALID, "answer",
                        "%s is no output array, so it has no answer", arg->name);
        if ((data || answer) && op->check)
            return fail(error, ERROR_INVALID, "check",
                        "the op's own check fills and judges %s, so it takes no data", arg->name);
        if (!load_array(manifest, data, &arg->data) || !load_array(manifest, answer, &arg->answer))
            return fail_at(error, "%s", arg->name);
        if (data || answer)
            digest_add_all(&op->digest,
                           (const char *const[]){arg->data.id.hex, arg->answer.id.hex, NULL});
        op->has_answers |= answer != NULL;
        if ((arg->role == ROLE_IN && !data) || (data && arg->has_range))
            drawn = arg->name;
    }
    if (op->has_answers && json_member(json, "reference"))
        return fail(error, ERROR_INVALID, "reference", "give a reference or answers, not both");
    return !op->has_answers || !drawn ||
           fail(error, ERROR_INVALID, "answer",
                "an answer holds only for known inputs: give %s its data, and no range", drawn);
}

/* Any other reference than a C source with a function `reference` is built as a kernel is. */
static bool load_as_kernel(const struct manifest *manifest, const cJSON *json, cJSON *fields,
                           struct op *op)
{
    const cJSON *files = json_member(json, "files");
    const char *source = NULL;
    json_put_string(fields, "name", op->name);
    if (files)
        json_put(fields, "files", cJSON_Duplicate(files, true));
    if (!json_member(fields, "name") || (files && !json_member(fields, "files")))
        return fail_memory(manifest->error);
    if (!json_require(fields, "source", "\"reference.c\"", manifest->error) ||
        !manifest_source(manifest, fields, "source", &source))
        return false;
    if (!json_member(fields, "entry"))
        json_put_string(fields, "entry",
                        op->entry && source_mentions_entry(source, op->entry) ? op->entry
                                                                              : "reference");
    if (!(op->reference_kernel = kernel_load(manifest, fields, op)))
        return fail_at(manifest->error, "reference");
    digest_add(&op->digest, op->reference_kernel->digest.hex);
    return true;
}

bool op_load_reference(const struct manifest *manifest, const cJSON *json, struct op *op)
{
    const cJSON *reference = json_member(json, "reference");
    enum language language = LANGUAGE_C;
    if (!reference)
        return true;
    op->has_reference_file = true;
    if (cJSON_IsObject(reference) && !json_only_keys(reference, reference_keys, manifest->error))
        return fail_at(manifest->error, "reference");
    if (!cJSON_IsObject(reference)) {
        const char *source = NULL;
        if (!manifest_source(manifest, json, "reference", &source))
            return false;
        language_of_file(reference->valuestring, &language, &(struct error){0});
        if ((language == LANGUAGE_C || language == LANGUAGE_CUDA) &&
            !(op->entry && (op->returns || source_mentions_entry(source, op->entry)))) {
            op->reference = source;
            return true;
        }
    }
    cJSON *fields =
        cJSON_IsObject(reference) ? cJSON_Duplicate(reference, true) : cJSON_CreateObject();
    if (!cJSON_IsObject(reference))
        json_put_string(fields, "source", reference->valuestring);
    bool ok = load_as_kernel(manifest, json, fields, op);
    cJSON_Delete(fields);
    return ok;
}
