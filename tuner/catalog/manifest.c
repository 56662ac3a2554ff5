#include "tuner/catalog/manifest.h"

#include <inttypes.h>
#include <stdlib.h>

#include "tuner/base/file.h"
#include "tuner/base/json_write.h"
#include "tuner/catalog/type.h"

enum { MAX_CARRIED_FILES = 256 };

static bool blame_field(const struct manifest *manifest, const char *field)
{
    text_copy(manifest->error->field, sizeof manifest->error->field, field);
    return fail_at(manifest->error, "%s", field);
}

bool manifest_name(const struct manifest *manifest, const char *text, const char *field, char *name)
{
    if (!text_is_name(text))
        return fail(manifest->error, ERROR_INVALID, field,
                    "%s: \"%.64s\" is not a name: use up to %d letters, digits and underscores",
                    field, text, NAME_SIZE - 1);
    if (expr_is_reserved(text))
        return fail(manifest->error, ERROR_INVALID, field,
                    "%s: \"%s\" has a meaning in expressions: choose another name", field, text);
    return text_copy(name, NAME_SIZE, text);
}

bool manifest_own_name(const struct manifest *manifest, const cJSON *object, char *name)
{
    const char *text = json_require_string(object, "name", "\"my_name\"", manifest->error);
    return text && manifest_name(manifest, text, "name", name);
}

bool manifest_text(const struct manifest *manifest, const cJSON *object, const char *key,
                   const char **text)
{
    const char *given = NULL;
    if (!json_string(json_member(object, key), key, &given, manifest->error))
        return false;
    if (given)
        *text = arena_text(manifest->arena, given, manifest->error);
    return !given || *text;
}

bool manifest_dtypes(const struct manifest *manifest, const cJSON *object, unsigned allowed,
                     unsigned *dtypes)
{
    const cJSON *list = json_member(object, "dtypes");
    if (!list)
        return true;
    *dtypes = 0;
    for (const cJSON *item = json_first(list); item; item = json_next(list, item)) {
        const char *name = "";
        enum type dtype = TYPE_F32;
        if (!json_string(item, "dtypes", &name, manifest->error) ||
            !dtype_find(name, allowed, "dtypes", &dtype, manifest->error))
            return false;
        *dtypes |= 1U << dtype;
    }
    return *dtypes || fail_mismatch(manifest->error, list, "dtypes", "a list such as [\"f32\"]");
}

bool manifest_source(const struct manifest *manifest, const cJSON *object, const char *key,
                     const char **source)
{
    const char *name = NULL;
    return json_string(json_member(object, key), key, &name, manifest->error) &&
           (!name || manifest_source_named(manifest, object, key, name, source));
}

bool manifest_source_named(const struct manifest *manifest, const cJSON *object, const char *key,
                           const char *name, const char **source)
{
    char path[PATH_MAX];
    struct source_places places = manifest->places;
    places.files = json_member(object, "files");
    *source = path_beside(path, places.files ? "" : manifest->path, name, manifest->error)
                  ? source_load(manifest->arena, path, &places, manifest->error)
                  : NULL;
    return *source || blame_field(manifest, key);
}

bool manifest_files(const struct manifest *manifest, const cJSON *object)
{
    const cJSON *files = json_member(object, "files"), *file = NULL;
    if (!manifest_object(manifest, files, MAX_CARRIED_FILES))
        return false;
    cJSON_ArrayForEach (file, files) {
        if (!source_name_is_plain(file->string))
            return fail(manifest->error, ERROR_INVALID, "files",
                        "files: \"%.255s\" is not a name inside its folder: write it like "
                        "\"my_sum.c\" or \"include/sum.h\", with no \"..\" and no \"/\" in front",
                        file->string);
        if (!cJSON_IsString(file)) {
            json_mismatch(manifest->error, file, file->string, "the file's text");
            return blame_field(manifest, "files");
        }
    }
    return true;
}

const char **manifest_texts(const struct manifest *manifest, const cJSON *object, const char *key)
{
    const cJSON *list = json_member(object, key);
    const char **texts =
        arena_array(manifest->arena, json_count(list) + 1, sizeof *texts, manifest->error);
    const char **text = texts;
    for (const cJSON *item = json_first(list); texts && item; item = json_next(list, item)) {
        if (!json_string(item, key, text, manifest->error))
            return NULL;
        *text = arena_text(manifest->arena, *text, manifest->error);
        if (!*text++)
            return NULL;
    }
    return texts;
}

bool manifest_expr(const struct manifest *manifest, const cJSON *json, const char *field,
                   const struct scope *scope, const struct expr **expr)
{
    if (!json)
        return true;
    int64_t number = cJSON_IsTrue(json);
    if (!cJSON_IsString(json) && !cJSON_IsBool(json) &&
        !json_integer(json, field, -JSON_MAX_INTEGER, JSON_MAX_INTEGER, &number, manifest->error))
        return fail_mismatch(manifest->error, json, field, "a whole number or an expression");
    char digits[32];
    text_format(digits, sizeof digits, "%" PRId64, number);
    *expr = expr_parse(manifest->arena, cJSON_IsString(json) ? json->valuestring : digits, scope,
                       manifest->error);
    return *expr || blame_field(manifest, field);
}

bool manifest_scalar(const struct manifest *manifest, const cJSON *json, const char *field,
                     const struct scope *scope, const struct expr **expr)
{
    if (!manifest_expr(manifest, json, field, scope, expr))
        return false;
    return !json || !expr_is_list(*expr) ||
           fail(manifest->error, ERROR_INVALID, field, "%s: \"%.200s\" is a list: give one value",
                field, expr_text(*expr));
}

static bool load_let(const struct manifest *manifest, const cJSON *json, const struct scope *scope,
                     struct named_expr *let)
{
    if (!manifest_name(manifest, json->string, "a name", let->name))
        return false;
    for (size_t slot = 0; slot < scope->count; slot++)
        if (strcmp(scope->names[slot], let->name) == 0)
            return fail(manifest->error, ERROR_INVALID, NULL,
                        "\"%s\" is already a variable in expressions: choose another name",
                        let->name);
    if (!cJSON_IsArray(json))
        return manifest_expr(manifest, json, let->name, scope, &let->expr);
    /* A JSON list of integers or names is also a list in the expressions' syntax. */
    char *text = json_print(cJSON_Duplicate(json, true), manifest->error);
    let->expr = text ? expr_parse(manifest->arena, text_trim(text), scope, manifest->error) : NULL;
    free(text);
    return let->expr || blame_field(manifest, let->name);
}

bool manifest_let(const struct manifest *manifest, const cJSON *object, struct scope *scope)
{
    const cJSON *json = json_member(object, "let"), *item = NULL;
    if (!manifest_object(manifest, json, MAX_LETS))
        return false;

    cJSON_ArrayForEach (item, json) {
        if (!load_let(manifest, item, scope, &scope->lets[scope->let_count]))
            return blame_field(manifest, "let");
        scope->let_count++;
    }
    return true;
}

static bool has_at_most(const struct manifest *manifest, const cJSON *json, size_t limit)
{
    return (size_t)cJSON_GetArraySize(json) <= limit ||
           fail(manifest->error, ERROR_LIMIT, json->string, "\"%s\" may have at most %zu entries",
                json->string, limit);
}

bool manifest_object(const struct manifest *manifest, const cJSON *json, size_t limit)
{
    if (json && !cJSON_IsObject(json))
        return fail_mismatch(manifest->error, json, json->string, "an object");
    return !json || has_at_most(manifest, json, limit);
}

bool manifest_list(const struct manifest *manifest, const cJSON *json, size_t limit)
{
    if (json && !cJSON_IsArray(json))
        return fail_mismatch(manifest->error, json, json->string, "a list");
    return !json || has_at_most(manifest, json, limit);
}
