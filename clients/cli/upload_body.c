#include "clients/cli/upload_body.h"

#include <fcntl.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "clients/cli/reply.h"
#include "tuner/base/digest.h"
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

static bool is_file(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

/* Looks for a header in the relative -I folders, and gives its name within the root. */
static bool find_by_flags(const struct upload_body *upload, const char *root, const char *header,
                          char *resolved)
{
    const cJSON *flags = upload->flags;
    for (const cJSON *flag = json_first(flags); flag; flag = json_next(flags, flag)) {
        char name[PATH_MAX], path[PATH_MAX];
        if (cJSON_IsString(flag) && strncmp(flag->valuestring, "-I", 2) == 0 &&
            text_format(name, sizeof name, "%s/%s", flag->valuestring + 2, header) &&
            resolve(resolved, "", name) && path_join(path, root, resolved, &(struct error){0}) &&
            is_file(path))
            return true;
    }
    return false;
}

/* A header that is not there may be the system's or the daemon's. Fortran's INCLUDE has no #. */
static bool pack_includes(struct upload_body *upload, const char *root, const char *name,
                          const char *path, char *text, struct error *error)
{
    for (const char *line; (line = strsep(&text, "\r\n"));) {
        char header[256], quote[2], found[PATH_MAX], resolved[PATH_MAX];
        line += strspn(line, " \t#");
        if (strncasecmp(line, "include", strlen("include")) != 0 ||
            sscanf(line + strlen("include"), " %1[\"'<]%255[^\"'>]", quote, header) != 2)
            continue;
        bool is_beside =
            *quote != '<' && path_beside(found, path, header, &(struct error){0}) && is_file(found);
        if (is_beside && !resolve(resolved, name, header))
            text_copy(upload->left_out, PATH_MAX, found);
        else if ((is_beside || find_by_flags(upload, root, header, resolved)) &&
                 !pack_file(upload, root, resolved, error))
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

/* The field has one name or a list. Each is rewritten to the file's name within the root. */
static bool pack_named(struct upload_body *upload, const char *root, const char *manifest,
                       const cJSON *object, const char *field, struct error *error)
{
    const cJSON *names = json_member(object, field);
    for (const cJSON *item = json_first(names); item; item = json_next(names, item)) {
        const char *name = "";
        char resolved[PATH_MAX];
        if (!json_string(item, field, &name, error))
            return false;
        if (!resolve(resolved, manifest, name))
            return fail(error, ERROR_INVALID, field,
                        "its %s, %.200s, is outside the folder: add one that holds both", field,
                        name);
        if (!allocated(cJSON_SetValuestring((cJSON *)item, resolved), error) ||
            !pack_file(upload, root, resolved, error))
            return false;
    }
    return true;
}

/* An op's reference may be an object with a manifest's fields. */
static bool pack_all(struct upload_body *upload, const char *root, const char *manifest,
                     struct error *error)
{
    const cJSON *body = upload->body, *reference = json_member(body, "reference");
    const cJSON *kernel = cJSON_IsObject(reference) ? reference : body;
    upload->files = json_put_object(upload->body, "files");
    upload->flags = json_member(kernel, "flags");
    return pack_named(upload, root, manifest, kernel, "source", error) &&
           pack_named(upload, root, manifest, kernel, "sources", error) &&
           (kernel == reference || pack_named(upload, root, manifest, body, "reference", error)) &&
           pack_named(upload, root, manifest, body, "check", error);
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
    return (upload->body && read_name(upload, error) && pack_all(upload, root, manifest, error)) ||
           fail_at(error, "%s", upload->path);
}

bool upload_body_pack_files(struct upload_body *upload, const char *root, struct error *error)
{
    return read_name(upload, error) && pack_all(upload, root, "", error);
}

/* The file is mapped, so that it need not fit in memory. */
static bool send_array(struct api *api, const char *path, cJSON *name, struct error *error)
{
    struct stat status;
    struct reply reply;
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0 || fstat(fd, &status) != 0)
        return fail_errno(error, "cannot read %s", path);
    size_t bytes = (size_t)status.st_size;
    void *content = mmap(NULL, bytes, PROT_READ, MAP_PRIVATE, fd, 0);
    close(fd);
    if (content == MAP_FAILED)
        return fail(error, ERROR_INVALID, NULL, "%s is not a .npy file: write it with numpy.save",
                    path);
    struct call call = {"POST",
                        "/data",
                        .body = content,
                        .body_length = bytes,
                        .needs_token = true,
                        .patience_s = INFINITY};
    bool ok = (api_call(api, &call, &reply, error) || fail_at(error, "%s", path)) &&
              allocated(cJSON_SetValuestring(name, reply_text(reply.json, "id")), error);
    munmap(content, bytes);
    reply_free(&reply);
    return ok;
}

bool upload_body_send_arrays(const struct upload_body *upload, struct api *api, struct error *error)
{
    static const char *const fields[] = {"data", "answer"};
    const cJSON *args = json_member(upload->body, "args"), *arg = NULL;
    cJSON_ArrayForEach (arg, args)
        for (size_t i = 0; i < LENGTH(fields); i++) {
            char path[PATH_MAX];
            cJSON *name = cJSON_GetObjectItemCaseSensitive(arg, fields[i]);
            if (cJSON_IsString(name) && !digest_read(&(struct digest){0}, name->valuestring) &&
                !(path_beside(path, upload->path, name->valuestring, error) &&
                  send_array(api, path, name, error)))
                return false;
        }
    return true;
}

bool upload_body_send(struct upload_body *upload, struct api *api, struct reply *reply,
                      struct error *error)
{
    char path[2 * NAME_SIZE];
    text_format(path, sizeof path, "/%s/%s", upload->is_op ? "ops" : "kernels", upload->name);
    struct call call = {.method = "PUT", .path = path, .needs_token = true, .patience_s = INFINITY};
    if (upload_body_send_arrays(upload, api, error) &&
        api_send(api, &call, upload->body, reply, error))
        return true;
    if (api_refusal(api) && *upload->left_out)
        text_append(error->message, sizeof error->message,
                    "\n%s was not sent, as it is outside the folder.", upload->left_out);
    return false;
}
