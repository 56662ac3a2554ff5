/* hone export and import. */
#include <math.h>
#include <stdlib.h>

#include "clients/cli/cli.h"
#include "clients/cli/reply.h"
#include "clients/cli/terminal.h"
#include "tuner/base/file.h"

/* The daemon has its own limit, which is lower unless it has been raised. */
enum { MAX_IMPORT_BYTES = 1 << 30 };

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

static enum status run_import(struct cli *cli, struct error *error)
{
    const char *path = cli->arguments[0];
    struct call call = {
        .method = "POST", .path = "/import", .needs_token = true, .patience_s = INFINITY};
    char *text = file_read_input(path, MAX_IMPORT_BYTES, &call.body_length, error);
    call.body = text;
    enum status status = text ? cli_show(cli, &call, print_import, error) : STATUS_ERROR;
    if (status != STATUS_OK && cli->api && api_refusal(cli->api))
        error_locate(error, "%s", file_input_name(path));
    free(text);
    return status;
}

const struct command import_command = {
    .name = "import",
    .arguments = "FILE",
    .least = 1,
    .most = 1,
    .choices = CHOOSE_FILE,
    .summary = "merge exported winners into the daemon's",
    .description = "Either the whole file is merged or none of it, and merging it twice changes "
                   "nothing. It needs the token. The FILE - is standard input.",
    .groups = {&json_flags, &daemon_flags},
    .examples = "hone import baseline.jsonl\n"
                "hone export --url node1 | hone import -",
    .run = run_import,
};
