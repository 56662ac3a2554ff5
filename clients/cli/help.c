#include "clients/cli/help.h"

#include <string.h>
#include <sys/param.h>

#include "clients/cli/cli.h"
#include "clients/cli/terminal.h"
#include "tuner/base/text.h"

enum { USUAL_COLUMNS = 80, MOST_COLUMNS = 100, TERM_WIDTH = 14, FLAG_WIDTH = 26 };

const char help_summary[] = "find the fastest correct kernel for a problem, and remember it";

const char help_examples[] = "hone bench gemm --n 256 --budget 5 --local\n"
                             "honed &\n"
                             "hone bench gemm --n 64,128 --budget 3\n"
                             "hone best gemm --n 64\n"
                             "hone source gemm --n 64 -o gemm.c";

const struct term help_variables[] = {
    {"HONE_URL", "the daemon's address, unless --url gives it"},
    {"HONE_TOKEN", "its token, unless --token-file gives it. With neither, your own daemon on this "
                   "machine is sent the one in its default state folder"},
    {"HONE_CACERT", "the only certificates to trust, unless --cacert gives them"},
    {"NO_COLOR", "turns colour off"},
    {0},
};

const struct term help_statuses[] = {
    {"0", "all is well"},
    {"1", "the answer is bad: no such winner or job, a job that failed or was cancelled, no "
          "candidate that passed, or a check or a comparison that found a kernel slower or wrong"},
    {"2", "it could not run: a wrong command line, no daemon, or a request that was refused"},
    {"3", "a check or a comparison was too noisy to say"},
    {"130", "Ctrl-C"},
    {"141", "its output was a pipe that had been closed"},
    {0},
};

static size_t page_columns(void)
{
    size_t columns = terminal_columns(stdout);
    return columns > 0 ? MIN(columns, MOST_COLUMNS) : USUAL_COLUMNS;
}

static void print_title(const char *title)
{
    putchar('\n');
    say(stdout, STYLE_BOLD, "%s", title);
    putchar('\n');
}

static void print_term(const char *term, size_t width, const char *meaning)
{
    say(stdout, STYLE_NAME, "  %s", term);
    printf("%*s", (int)(width - MIN(strlen(term) + 2, width - 1)), "");
    say_wrapped(stdout, STYLE_PLAIN, meaning, width, page_columns());
}

static void print_terms(const char *title, const struct term *terms)
{
    print_title(title);
    for (; terms->term; terms++)
        print_term(terms->term, TERM_WIDTH + 1, terms->meaning);
}

static void print_examples(const char *examples)
{
    print_title("Examples");
    fputs("  ", stdout);
    say_wrapped(stdout, STYLE_PLAIN, examples, 2, 0);
}

void help_print_overview(void)
{
    printf("hone: %s.\n", help_summary);
    print_title("Usage");
    puts("  hone COMMAND [FLAG]...\n  hone COMMAND --help\n  hone --version");
    print_title("Commands");
    for (const struct command *const *command = commands; *command; command++)
        print_term((*command)->name, TERM_WIDTH + 1, (*command)->summary);
    print_examples(help_examples);
    print_terms("Environment", help_variables);
    print_terms("Exit status", help_statuses);
}

static void print_flag(const struct flag *flag)
{
    char term[96] = "";
    if (flag->letter)
        text_format(term, sizeof term, "-%c, ", flag->letter);
    text_append(term, sizeof term, "--%s%s%s", flag->name, flag->placeholder ? " " : "",
                flag->placeholder ? flag->placeholder : "");
    print_term(term, FLAG_WIDTH, flag->help);
}

void help_print_command(const struct command *command)
{
    printf("hone %s: %s.\n", command->name, command->summary);
    print_title("Usage");
    printf("  hone %s [FLAG]...%s%s\n", command->name, *command->arguments ? " " : "",
           command->arguments);
    for (const char *text = command->description; *text;) {
        char paragraph[2048];
        size_t length = strcspn(text, "\n");
        text_format(paragraph, sizeof paragraph, "%.*s", (int)length, text);
        fputs("\n  ", stdout);
        say_wrapped(stdout, STYLE_PLAIN, paragraph, 2, page_columns());
        text += length + (text[length] != '\0');
    }
    const struct flag_group *const *groups = command->groups;
    for (size_t i = 0; i < MAX_FLAG_GROUPS && groups[i]; i++) {
        if (i == 0 || strcmp(groups[i]->title, groups[i - 1]->title) != 0)
            print_title(groups[i]->title);
        for (const struct flag *flag = groups[i]->flags; flag->name; flag++)
            print_flag(flag);
    }
    print_examples(command->examples);
}

static enum status run_help(struct cli *cli, struct error *error)
{
    const char *name = cli->arguments[0];
    const struct command *command = name ? command_find(name, error) : NULL;
    if (name && !command)
        return STATUS_ERROR;
    if (cli_switch(cli, "man"))
        help_print_manual();
    else if (command)
        help_print_command(command);
    else
        help_print_overview();
    return STATUS_OK;
}

static const struct flag_group help_flags = {
    "Flags",
    (const struct flag[]){
        {"man", FLAG_SWITCH, .help = "print the source of the man page"},
        {0},
    },
    .is_common = false,
};

const struct command help_command = {
    .name = "help",
    .arguments = "[COMMAND]",
    .most = 1,
    .choices = CHOOSE_COMMAND,
    .summary = "explain a command",
    .description = "The same as the command's --help.",
    .groups = {&help_flags},
    .examples = "hone help bench",
    .run = run_help,
};
