/* One run of `hone`: its command line, and its way to the daemon. */
#pragma once

#include "clients/cli/api.h"
#include "clients/cli/command.h"
#include "clients/cli/local.h"

struct cli {
    const struct command *command;
    const char *arguments[MAX_ARGUMENTS]; /* NULL past the count */
    size_t argument_count;
    char *const *program; /* the words after --, if the command takes a program; else NULL */
    bool wants_help;
    cJSON *fields;  /* of the request, from the flags that have one */
    cJSON *options; /* the other flags, by name */
    cJSON *dims;    /* flags that no table has, which only the daemon's ops can explain */
    struct api *api;
    struct local_daemon local;
};

/* `words` follow the command's name, and end with NULL. */
bool cli_parse(struct cli *cli, char *const *words, struct error *error);

/* The value of a FLAG_TEXT option; NULL if it was not given. */
const char *cli_option(const struct cli *cli, const char *name);

bool cli_switch(const struct cli *cli, const char *name);

/* Sets `api`, first starting the daemon if --local asks for it, and moves `dims` into `fields`. */
bool cli_connect(struct cli *cli, struct error *error);

/* As cli_connect, for the commands that need no service. If no address is named, and no daemon
 * listens at the default one that is this user's or whose token is given, it starts a private one.
 * So do --state and --load. Unless --local is given, its state lasts, where honed keeps its own. */
bool cli_connect_or_start(struct cli *cli, struct error *error);

/* The same for a command that only reads, which another user's daemon may serve too. */
bool cli_connect_to_any(struct cli *cli, struct error *error);

/* Whether cli_connect_or_start would use a daemon that is not private. */
bool cli_has_daemon(const struct cli *cli);

/* Refuses what cli_connect_or_start would refuse of the flags, and calls no daemon. */
bool cli_check_daemon_flags(const struct cli *cli, struct error *error);

/* Says that a flag is unknown. `ops` is the daemon's list, whose dims are flags too; or NULL. */
void cli_refuse_flag(const struct cli *cli, const char *name, const cJSON *ops,
                     struct error *error);

typedef void reply_printer(const cJSON *reply);

/* Prints a reply as it came if --json was given, and else with `print`. */
void cli_print(const struct cli *cli, const struct reply *reply, reply_printer *print);

/* For a call that failed: STATUS_NO if what it asked for is not there, else STATUS_ERROR. */
enum status cli_status_of(const struct error *error);

/* These connect and make the call. The first gives the reply, which a failure leaves empty; the
 * second prints it as cli_print does; the third copies it to --output or to standard output. */
enum status cli_fetch(struct cli *cli, const struct call *call, struct reply *reply,
                      struct error *error);
enum status cli_show(struct cli *cli, const struct call *call, reply_printer *print,
                     struct error *error);
enum status cli_download(struct cli *cli, const struct call *call, struct error *error);

/* A file that changes only on success. A regular one is written under another name and then
 * renamed. `target` is where a link leads. */
struct output {
    FILE *file;
    char target[PATH_MAX], draft[PATH_MAX];
};

/* NULL and "-" are standard output. */
bool output_open(struct output *output, const char *path, struct error *error);
bool output_close(struct output *output, bool keep, struct error *error);

void cli_free(struct cli *cli);
