#include "clients/cli/cli.h"

#include <netinet/in.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "clients/cli/reply.h"
#include "clients/http/address.h"
#include "clients/http/socket_user.h"
#include "tuner/base/json_read.h"
#include "tuner/base/text.h"

const char *cli_option(const struct cli *cli, const char *name)
{
    return cJSON_GetStringValue(json_member(cli->options, name));
}

bool cli_switch(const struct cli *cli, const char *name)
{
    return cJSON_IsTrue(json_member(cli->options, name));
}

static bool is_dim(const cJSON *ops, const char *name)
{
    const cJSON *op = NULL;
    cJSON_ArrayForEach (op, ops)
        if (cJSON_GetObjectItemCaseSensitive(json_member(op, "dims"), name) ||
            json_member(json_member(op, "options"), name))
            return true;
    return false;
}

/* Moves the unlisted flags into the request if any op has such a dim or option. The daemon then
 * checks that the requested op has them. */
static bool adopt_dims(struct cli *cli, struct error *error)
{
    struct reply reply = {0};
    bool ok =
        !cli->dims->child || api_call(cli->api, &(struct call){.path = "/ops"}, &reply, error);
    const cJSON *ops = json_member(reply.json, "ops");
    for (cJSON *dim; ok && (dim = cli->dims->child);) {
        ok = is_dim(ops, dim->string);
        if (ok) /* as an item, it keeps its key */
            cJSON_AddItemToArray(cli->fields, cJSON_DetachItemViaPointer(cli->dims, dim));
        else
            cli_refuse_flag(cli, dim->string, ops, error);
    }
    reply_free(&reply);
    return ok;
}

static bool connect_to(struct cli *cli, bool is_private, struct error *error)
{
    struct api_options options = {.url = cli_option(cli, "url"),
                                  .token_file = cli_option(cli, "token-file"),
                                  .cacert = cli_option(cli, "cacert")};
    if (is_private) {
        if (!local_start(&cli->local, cli_option(cli, "state"), json_member(cli->options, "load"),
                         error))
            return false;
        options = (struct api_options){.url = cli->local.url, .token_file = cli->local.token_file};
    }
    return (cli->api = api_open(&options, error)) && adopt_dims(cli, error);
}

static bool check_flags(const struct cli *cli, bool may_start, struct error *error)
{
    bool is_local = cli_switch(cli, "local");
    const char *state = cli_option(cli, "state");
    if (is_local && cli_option(cli, "url"))
        return fail(error, ERROR_INVALID, NULL, "give --local or --url, not both");
    return is_local || may_start || !(state || json_member(cli->options, "load")) ||
           fail(error, ERROR_INVALID, NULL, "--%s DIR goes with --local%s\nSee \"hone %s --help\".",
                state ? "state" : "load",
                state ? "" : "; \"hone add\" sends a folder to a daemon that is running",
                cli->command->name);
}

bool cli_connect(struct cli *cli, struct error *error)
{
    return cli->api ||
           (check_flags(cli, false, error) && connect_to(cli, cli_switch(cli, "local"), error));
}

bool cli_check_daemon_flags(const struct cli *cli, struct error *error)
{
    const char *url = cli_option(cli, "url");
    struct hone_address address;
    return check_flags(cli, !url, error) &&
           (!url || hone_address_read(&address, url) ||
            fail(error, ERROR_INVALID, NULL, HONE_BAD_ADDRESS, address.shown));
}

static bool is_set(const char *variable)
{
    const char *value = getenv(variable);
    return value && *value;
}

static uid_t usual_listener(void)
{
    const struct sockaddr_in usual = {.sin_family = AF_INET,
                                      .sin_port = htons(HONE_DEFAULT_PORT),
                                      .sin_addr = {htonl(INADDR_LOOPBACK)}};
    return hone_listener_user((const struct sockaddr *)&usual);
}

static bool asks_for_private_daemon(const struct cli *cli)
{
    return cli_switch(cli, "local") || cli_option(cli, "state") ||
           json_member(cli->options, "load");
}

bool cli_has_daemon(const struct cli *cli)
{
    if (asks_for_private_daemon(cli))
        return false;
    if (cli_option(cli, "url") || is_set("HONE_URL"))
        return true;
    uid_t listener = usual_listener();
    return listener == geteuid() ||
           (listener != HONE_NO_USER && (cli_option(cli, "token-file") || is_set("HONE_TOKEN")));
}

bool cli_connect_or_start(struct cli *cli, struct error *error)
{
    if (cli->api)
        return true;
    cli->local.has_default_state = !cli_switch(cli, "local");
    return cli_check_daemon_flags(cli, error) && connect_to(cli, !cli_has_daemon(cli), error);
}

bool cli_connect_to_any(struct cli *cli, struct error *error)
{
    return !asks_for_private_daemon(cli) && usual_listener() != HONE_NO_USER
               ? cli_connect(cli, error)
               : cli_connect_or_start(cli, error);
}

void cli_print(const struct cli *cli, const struct reply *reply, reply_printer *print)
{
    if (cli_switch(cli, "json"))
        reply_print(reply->text);
    else
        print(reply->json);
}

enum status cli_status_of(const struct error *error)
{
    return error->code == ERROR_NOT_FOUND ? STATUS_NO : STATUS_ERROR;
}

enum status cli_fetch(struct cli *cli, const struct call *call, struct reply *reply,
                      struct error *error)
{
    *reply = (struct reply){0};
    if (!cli_connect(cli, error))
        return STATUS_ERROR;
    return api_call(cli->api, call, reply, error) ? STATUS_OK : cli_status_of(error);
}

enum status cli_show(struct cli *cli, const struct call *call, reply_printer *print,
                     struct error *error)
{
    struct reply reply;
    enum status status = cli_fetch(cli, call, &reply, error);
    if (status == STATUS_OK)
        cli_print(cli, &reply, print);
    reply_free(&reply);
    return status;
}

bool output_open(struct output *output, const char *path, struct error *error)
{
    struct stat status;
    *output = (struct output){.file = stdout};
    if (!path || strcmp(path, "-") == 0)
        return true;
    bool exists = stat(path, &status) == 0;
    if (exists && !S_ISREG(status.st_mode))
        return (output->file = fopen(path, "we")) || fail_errno(error, "cannot write %s", path);
    if (!realpath(path, output->target))
        text_copy(output->target, sizeof output->target, path);
    if (!text_format(output->draft, sizeof output->draft, "%s.%d~", output->target, getpid()))
        return fail(error, ERROR_LIMIT, NULL, "the path %.200s... is too long", path);
    if (!(output->file = fopen(output->draft, "wxe")))
        return fail_errno(error, "cannot write %s", path);
    if (exists)
        fchmod(fileno(output->file), status.st_mode & ACCESSPERMS);
    return true;
}

bool output_close(struct output *output, bool keep, struct error *error)
{
    if (output->file == stdout)
        return keep;
    bool written = fclose(output->file) == 0 && keep &&
                   (!*output->draft || rename(output->draft, output->target) == 0);
    if (keep && !written)
        error_set_errno(error, "cannot write the output");
    if (!written && *output->draft)
        unlink(output->draft);
    return written;
}

enum status cli_download(struct cli *cli, const struct call *call, struct error *error)
{
    struct output output;
    if (!cli_connect(cli, error) || !output_open(&output, cli_option(cli, "output"), error))
        return STATUS_ERROR;
    struct call download = *call;
    download.sink = output.file;
    bool received = api_call(cli->api, &download, NULL, error);
    if (output_close(&output, received, error))
        return STATUS_OK;
    return received ? STATUS_ERROR : cli_status_of(error);
}

void cli_free(struct cli *cli)
{
    api_close(cli->api);
    local_stop(&cli->local);
    cJSON_Delete(cli->fields);
    cJSON_Delete(cli->options);
    cJSON_Delete(cli->dims);
}
