/* hone add and remove. */
#include <errno.h>
#include <fts.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "clients/cli/cli.h"
#include "clients/cli/reply.h"
#include "clients/cli/terminal.h"
#include "clients/cli/upload_body.h"
#include "tuner/base/arena.h"
#include "tuner/base/json_read.h"

struct upload_list {
    struct upload_body *items;
    size_t count;
};

static bool pack(struct upload_list *uploads, const char *root, const char *manifest,
                 struct error *error)
{
    if (!array_reserve(&uploads->items, uploads->count, error))
        return false;
    return upload_body_pack(&uploads->items[uploads->count++], root, manifest, error);
}

/* A folder may hold other JSON too. */
static bool pack_if_manifest(struct upload_list *uploads, const char *root, const char *file,
                             struct error *error)
{
    size_t count = uploads->count;
    bool ok = pack(uploads, root, file, error);
    if (uploads->count == count || !uploads->items[count].is_other)
        return ok;
    cJSON_Delete(uploads->items[--uploads->count].body);
    *error = (struct error){0};
    return true;
}

static int by_name(const FTSENT **a, const FTSENT **b)
{
    return strcmp((*a)->fts_name, (*b)->fts_name);
}

static bool is_json(const FTSENT *entry)
{
    const char *extension = strrchr(entry->fts_name, '.');
    return entry->fts_info == FTS_F && extension && strcmp(extension, ".json") == 0 &&
           strcmp(entry->fts_name, "compile_commands.json") != 0;
}

static bool pack_folder(struct upload_list *uploads, char *root, struct error *error)
{
    for (size_t length = strlen(root); length > 1 && root[length - 1] == '/';)
        root[--length] = '\0';
    FTS *walk = fts_open((char *const[]){root, NULL}, FTS_LOGICAL | FTS_NOCHDIR, by_name);
    bool ok = walk || fail_errno(error, "cannot read %s", root);
    size_t before = uploads->count;
    for (FTSENT *entry; ok && (entry = fts_read(walk));) {
        bool is_suites = entry->fts_info == FTS_D && strcmp(entry->fts_name, "suites") == 0;
        errno = entry->fts_errno;
        if (entry->fts_level > FTS_ROOTLEVEL && (entry->fts_name[0] == '.' || is_suites))
            fts_set(walk, entry, FTS_SKIP);
        else if (entry->fts_info == FTS_DNR)
            ok = fail_errno(error, "cannot read %s", entry->fts_path);
        else if (is_json(entry))
            ok = pack_if_manifest(
                uploads, root, entry->fts_path + strlen(root) + (root[1] || *root != '/'), error);
    }
    if (walk)
        fts_close(walk);
    return ok && (uploads->count > before ||
                  fail(error, ERROR_MISSING, NULL,
                       "%s has no op.json, and no kernel's manifest (NAME.json)", root));
}

static bool pack_argument(struct upload_list *uploads, const char *argument, struct error *error)
{
    char path[PATH_MAX];
    struct stat status;
    if (stat(argument, &status) != 0)
        return fail_errno(error, "cannot read %s", argument);
    text_copy(path, sizeof path, argument);
    if (S_ISDIR(status.st_mode))
        return pack_folder(uploads, path, error);
    const char *slash = strrchr(argument, '/'), *extension = strrchr(argument, '.');
    if (!extension || strcmp(extension, ".json") != 0)
        return fail(error, ERROR_INVALID, NULL, "%s is neither a folder nor a manifest (NAME.json)",
                    argument);
    return pack(uploads, dirname(path), slash ? slash + 1 : argument, error);
}

static void print_added(const cJSON *item)
{
    const char *op = reply_text(item, "op");
    say(stdout, STYLE_GOOD, reply_is(item, "replaced") ? "Replaced" : "Added");
    say(stdout, STYLE_PLAIN, " the %s ", *op ? "kernel" : "op");
    say(stdout, STYLE_NAME, "%s", reply_text(item, "name"));
    if (*op)
        say(stdout, STYLE_PLAIN, " (%s, %s)", op, reply_text(item, "device"));
    putchar('\n');
    const cJSON *notes = json_member(item, "notes"), *note = NULL;
    cJSON_ArrayForEach (note, notes)
        say(stdout, STYLE_DIM, "  %s\n", label_value(note).text);
    fflush(stdout);
}

static bool send_upload(struct cli *cli, struct upload_body *upload, struct error *error)
{
    struct reply reply;
    if (!upload_body_send(upload, cli->api, &reply, error))
        return api_refusal(cli->api) && fail_at(error, "%s", upload->path);
    cli_print(cli, &reply, print_added);
    reply_free(&reply);
    return true;
}

/* Every file is read before any is sent, and the ops go before their kernels. */
static enum status run_add(struct cli *cli, struct error *error)
{
    struct upload_list uploads = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < cli->argument_count; i++)
        ok = pack_argument(&uploads, cli->arguments[i], error);
    ok = ok && cli_connect(cli, error);
    for (size_t i = 0; ok && i < uploads.count; i++)
        ok = !uploads.items[i].is_op || send_upload(cli, &uploads.items[i], error);
    for (size_t i = 0; ok && i < uploads.count; i++)
        ok = uploads.items[i].is_op || send_upload(cli, &uploads.items[i], error);
    for (size_t i = 0; i < uploads.count; i++)
        cJSON_Delete(uploads.items[i].body);
    free(uploads.items);
    return ok ? STATUS_OK : STATUS_ERROR;
}

const struct command add_command = {
    .name = "add",
    .arguments = "FOLDER...",
    .least = 1,
    .most = MAX_ARGUMENTS,
    .choices = CHOOSE_FILE,
    .summary = "upload your own op and its kernels",
    .description =
        "Sends each op.json and each kernel's manifest under the folder, with the sources that "
        "they name and the headers that those include from it. One manifest may stand in place of "
        "a folder. The daemon compiles each before it accepts it, and the first that it refuses "
        "ends the command. Adding again replaces. It needs the token.",
    .groups = {&json_flags, &daemon_flags},
    .examples = "hone add my_blur\n"
                "hone add my_blur/blur_tiled.json",
    .run = run_add,
};

static void print_removed(const cJSON *reply)
{
    say(stdout, STYLE_PLAIN, "Removed %s\n", reply_text(reply, "deleted"));
}

/* A kernel may have its op's name, and must then go first anyway. */
static enum status remove_one(struct cli *cli, const char *name, struct error *error)
{
    char path[2 * NAME_SIZE];
    struct call call = {.method = "DELETE", .path = path, .needs_token = true};
    enum status status = STATUS_NO;
    for (int is_op = 0; text_is_name(name) && status == STATUS_NO && is_op <= 1; is_op++) {
        text_format(path, sizeof path, "/%s/%s", is_op ? "ops" : "kernels", name);
        status = cli_show(cli, &call, print_removed, error);
    }
    if (status == STATUS_NO)
        error_set(error, ERROR_NOT_FOUND, NULL,
                  "there is no kernel or op \"%.64s\": \"hone kernels\" lists them", name);
    if (status == STATUS_OK)
        *error->message = '\0';
    return status;
}

static enum status run_remove(struct cli *cli, struct error *error)
{
    enum status status = STATUS_OK;
    for (size_t i = 0; status == STATUS_OK && i < cli->argument_count; i++)
        status = remove_one(cli, cli->arguments[i], error);
    return status;
}

const struct command remove_command = {
    .name = "remove",
    .arguments = "NAME...",
    .least = 1,
    .most = MAX_ARGUMENTS,
    .choices = "/kernels /ops",
    .summary = "remove uploaded kernels and ops",
    .description = "An op can go once its kernels have. It needs the token.",
    .groups = {&json_flags, &daemon_flags},
    .examples = "hone remove blur_tiled blur",
    .run = run_remove,
};
