/* hone export and import. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "clients/cli/cli.h"
#include "clients/cli/reply.h"
#include "clients/cli/terminal.h"
#include "tuner/base/file.h"
#include "tuner/base/json_write.h"
#include "tuner/base/text.h"

/* A larger file is sent in parts, each well under the daemon's usual limit of 64 MiB. */
enum { PART_BYTES = 32 << 20 };

static enum status run_export(struct cli *cli, struct error *error)
{
    return cli_download(cli, &(struct call){.path = "/export", .query = cli->fields}, error);
}

const struct command export_command = {
    .name = "export",
    .arguments = "",
    .summary = "print all the winners as JSON Lines",
    .description = "The file can be imported on another machine, or kept as a baseline.",
    .groups = {&output_flags, &daemon_flags},
    .examples = "hone export > baseline.jsonl",
    .run = run_export,
};

static void print_import(const cJSON *reply)
{
    double foreign = reply_number(reply, "foreign");
    say(stdout, STYLE_PLAIN, "added: %.0f, replaced: %.0f, kept: %.0f\n",
        reply_number(reply, "added"), reply_number(reply, "replaced"), reply_number(reply, "kept"));
    if (foreign > 0)
        say(stderr, STYLE_WARNING,
            "Stored but not served, as this daemon has no such device or op: %s.\n",
            label_count(foreign, "winner").text);
}

/* Returns the length of the next part, which ends where a line does. */
static size_t part_length(const char *part, size_t left)
{
    const char *end = left > PART_BYTES ? memchr(part + PART_BYTES, '\n', left - PART_BYTES) : NULL;
    return end ? (size_t)(end + 1 - part) : left;
}

static bool send_part(struct api *api, const char *path, const char *part, size_t length,
                      struct reply *reply, struct error *error)
{
    struct call call = {.method = "POST",
                        .path = path,
                        .body = part,
                        .body_length = length,
                        .needs_token = true,
                        .patience_s = INFINITY};
    return api_call(api, &call, reply, error);
}

/* Blank lines stand in for the earlier parts, so that a fault is named by its line in the file. */
static bool check_parts(struct api *api, const char *text, size_t length, struct error *error)
{
    bool ok = true;
    for (size_t at = 0, size = 0, lines = 0; ok && at < length; at += size) {
        size = part_length(text + at, length - at);
        char *padded = allocated(malloc(lines + size), error);
        if (!padded)
            return false;
        memset(padded, '\n', lines);
        memcpy(padded + lines, text + at, size);
        ok = send_part(api, "/import?dry_run=true", padded, lines + size, NULL, error);
        free(padded);
        for (size_t i = at; i < at + size; i++)
            lines += text[i] == '\n';
    }
    return ok;
}

/* The reply has the sums of the parts' counts. */
static bool merge_parts(struct api *api, const char *text, size_t length, struct reply *total,
                        struct error *error)
{
    static const char *const names[] = {"added", "replaced", "kept", "foreign"};
    double sums[LENGTH(names)] = {0};
    size_t at = 0;
    do {
        struct reply reply;
        size_t size = part_length(text + at, length - at);
        if (!send_part(api, "/import", text + at, size, &reply, error))
            return at > 0 &&
                   fail_at(error, "its first %s were merged, so run this again. Of the next part",
                           text_bytes((double)at).text);
        for (size_t i = 0; i < LENGTH(names); i++)
            sums[i] += reply_number(reply.json, names[i]);
        reply_free(&reply);
        at += size;
    } while (at < length);
    cJSON *object = cJSON_CreateObject();
    for (size_t i = 0; i < LENGTH(names); i++)
        json_put_integer(object, names[i], (int64_t)sums[i]);
    return (total->text = json_print(object, error)) &&
           (total->json = allocated(cJSON_Parse(total->text), error));
}

static enum status run_import(struct cli *cli, struct error *error)
{
    const char *path = cli->arguments[0];
    struct reply total = {0};
    size_t length = 0;
    char *text = file_read_input(path, SIZE_MAX / 4, &length, error);
    bool ok = text && cli_connect(cli, error) &&
              (length <= PART_BYTES || check_parts(cli->api, text, length, error)) &&
              merge_parts(cli->api, text, length, &total, error);
    if (ok)
        cli_print(cli, &total, print_import);
    else if (cli->api && api_refusal(cli->api))
        error_locate(error, "%s", file_input_name(path));
    reply_free(&total);
    free(text);
    return ok ? STATUS_OK : STATUS_ERROR;
}

const struct command import_command = {
    .name = "import",
    .arguments = "FILE",
    .least = 1,
    .most = 1,
    .choices = CHOOSE_FILE,
    .summary = "merge exported winners into the daemon's",
    .description = "Nothing is merged unless the whole file is sound, and merging it twice changes "
                   "nothing. It needs the token. The FILE - is standard input.",
    .groups = {&json_flags, &daemon_flags},
    .examples = "hone import baseline.jsonl\n"
                "hone export --url node1 | hone import -",
    .run = run_import,
};
