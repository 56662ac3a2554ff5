/* hone: finds the command, runs it, and reports how it ended. */
#include <string.h>

#include "clients/cli/cli.h"
#include "clients/cli/help.h"
#include "clients/cli/interrupt.h"
#include "clients/cli/reply.h"
#include "clients/cli/terminal.h"

static bool is_any(const char *word, const char *one, const char *other)
{
    return strcmp(word, one) == 0 || strcmp(word, other) == 0;
}

/* Flags of the daemon may come before the command, as in an alias: the command is moved ahead. */
static void put_command_first(char **words)
{
    char **word = words;
    for (const struct flag *flag = daemon_flags.flags; *word && flag->name;) {
        size_t length = strlen(flag->name);
        const char *name = strncmp(*word, "--", 2) == 0 ? *word + 2 : "";
        if (strncmp(name, flag->name, length) != 0 || (name[length] && name[length] != '=')) {
            flag++;
            continue;
        }
        word += flag->placeholder && !name[length] && word[1] ? 2 : 1;
        flag = daemon_flags.flags;
    }
    char *command = *word;
    if (!command)
        return;
    memmove(words + 1, words, (size_t)(word - words) * sizeof *words);
    words[0] = command;
}

static enum status run(struct cli *cli, char **words, struct error *error)
{
    put_command_first(words);
    if (!words[0] || is_any(words[0], "--help", "-h")) {
        help_print_overview();
        return STATUS_OK;
    }
    if (is_any(words[0], "--version", "version")) {
        puts("hone " HONE_VERSION);
        return STATUS_OK;
    }
    if (strcmp(words[0], "__complete") == 0) {
        help_complete(words + 1);
        return STATUS_OK;
    }
    if (!(cli->command = command_find(words[0], error)) || !cli_parse(cli, words + 1, error))
        return STATUS_ERROR;
    if (!cli->wants_help)
        return cli->command->run(cli, error);
    help_print_command(cli->command);
    return STATUS_OK;
}

int main(int argc, char **argv)
{
    struct cli cli = {0};
    struct error error = {0};
    interrupt_catch();
    enum status status = run(&cli, argv + (argc > 0), &error);
    if (status == STATUS_ERROR)
        local_explain(&cli.local, &error);
    if (status != STATUS_OK && cli.api && api_refusal(cli.api) && cli_switch(&cli, "json"))
        reply_print(api_refusal(cli.api));
    if ((fflush(stdout) != 0 || ferror(stdout)) && !*error.message) {
        error_set_errno(&error, "cannot write the output");
        status = STATUS_ERROR;
    }
    interrupt_if_output_closed();
    if (*error.message && interrupt_level() == 0)
        say_error(error.message);
    cli_free(&cli);
    interrupt_reraise();
    return (int)status;
}
