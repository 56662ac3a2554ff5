#include "clients/cli/upload_body.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "tuner/base/file.h"
#include "tuner/base/json_read.h"
#include "tuner/base/json_write.h"

enum { MAX_FILE_BYTES = 4 << 20, MAX_FILES = 256 };

/* Finds the name, within the root, of the file that `file` refers to as `name`. Returns false if
 * that is outside the root. */
static bool resolve(char *resolved, const char *file, const char *name)
{
    char path[PATH_MAX], *rest = path;
    struct error ignored;
    *resolved = '\0';
    if (*name == '/' || !path_beside(path, file, name, &ignored))
        return false;
    for (const char *part; (part = strsep(&rest, "/"));) {
        char *slash = strrchr(resolved, '/');
        if (strcmp(part, "..") == 0 && !*resolved)
            return false;
        if (strcmp(part, "..") == 0)
            *(slash ? slash : resolved) = '\0';
        else if (*part && strcmp(part, ".") != 0)
            text_append(resolved, PATH_MAX, "%s%s", *resolved ? "/" : "", part);
    }
    return true;
}

static bool pack_file(struct upload_body *upload, const char *root, const char *name,
                      struct error *error);

/* A header that is not there may be the system's or the daemon's. */
static bool pack_includes(struct upload_body *upload, const char *root, const char *name,
                          const char *path, char *text, struct error *error)
{
    for (const char *line; (line = strsep(&text, "\r\n"));) {
        char header[256], found[PATH_MAX], resolved[PATH_MAX];
        struct error ignored;
        struct stat status;
        if (sscanf(line, " # include \"%255[^\"]", header) != 1 ||
            !path_beside(found, path, header, &ignored) || stat(found, &status) != 0 ||
            !S_ISREG(status.st_mode))
            continue;
        if (!resolve(resolved, name, header))
            text_copy(upload->left_out, PATH_MAX, found);
        else if (!pack_file(upload, root, resolved, error))
            return false;
    }
    return true;
}

static bool pack_file(struct upload_body *upload, const char *root, const char *name,
                      struct error *error)
{
    cJSON *files = upload->files;
    char path[PATH_MAX];
    size_t length = 0;
    if (json_member(files, name))
        return true;
    if (cJSON_GetArraySize(files) == MAX_FILES)
        return fail(error, ERROR_LIMIT, NULL, "it includes more than %d files", MAX_FILES);
    char *text =
        path_join(path, root, name, error) ? file_read(path, MAX_FILE_BYTES, &length, error) : NULL;
    bool ok = text && (strlen(text) == length || fail(error, ERROR_INVALID, NULL,
                                                      "%s has NUL bytes: save it as UTF-8", path));
    if (ok)
        json_put_string(files, name, *text ? text : "\n");
    ok = ok && (json_member(files, name) || fail_memory(error)) &&
         pack_includes(upload, root, name, path, text, error);
    free(text);
    return ok;
}

/* The manifest's field is rewritten to the file's name within the root. */
static bool pack_named(struct upload_body *upload, const char *root, const char *manifest,
                       const char *field, struct error *error)
{
    cJSON *body = upload->body;
    const char *name = NULL;
    char resolved[PATH_MAX];
    if (!json_string(json_member(body, field), field, &name, error))
        return false;
    if (!name)
        return true;
    if (!resolve(resolved, manifest, name))
        return fail(error, ERROR_INVALID, field,
                    "its %s, %.200s, is outside the folder: add one that holds both", field, name);
    cJSON_DeleteItemFromObjectCaseSensitive(body, field);
    json_put_string(body, field, resolved);
    return pack_file(upload, root, resolved, error);
}

static bool read_name(struct upload_body *upload, struct error *error)
{
    const char *name = "";
    const cJSON *json = json_require(upload->body, "name", "\"my_sum\"", error);
    return json && json_string(json, "name", &name, error) &&
           (text_is_name(name) ||
            fail_mismatch(error, json, "name", "a short name of letters, digits and _")) &&
           text_copy(upload->name, sizeof upload->name, name);
}

static bool is_other_json(char *text)
{
    json_blank_comments(text);
    cJSON *json = cJSON_Parse(text);
    bool is_other = json && !json_member(json, "op") && !json_member(json, "source");
    cJSON_Delete(json);
    return is_other;
}

bool upload_body_pack(struct upload_body *upload, const char *root, const char *manifest,
                      struct error *error)
{
    *upload = (struct upload_body){.is_op = strcmp(basename(manifest), "op.json") == 0};
    size_t length = 0;
    char *text = path_join(upload->path, root, manifest, error)
                     ? file_read(upload->path, MAX_FILE_BYTES, &length, error)
                     : NULL;
    if (!text)
        return false;
    upload->body = json_parse_commented(text, length, "the file", error);
    upload->is_other = !upload->is_op && is_other_json(text);
    free(text);
    upload->files = json_put_object(upload->body, "files");
    return (upload->body && read_name(upload, error) &&
            pack_named(upload, root, manifest, "source", error) &&
            pack_named(upload, root, manifest, "reference", error) &&
            pack_named(upload, root, manifest, "check", error)) ||
           fail_at(error, "%s", upload->path);
}
