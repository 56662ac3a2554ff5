/* The man page, in roff. */
#include <stdio.h>
#include <string.h>

#include "clients/cli/help.h"

/* `between` replaces each line's end. */
static void print_text(const char *text, const char *between)
{
    for (const char *at = text; *at; at++) {
        if ((at == text || at[-1] == '\n') && strchr(".'", *at))
            fputs("\\&", stdout);
        if (*at == '\n')
            fputs(between, stdout);
        else if (*at == '-')
            fputs("\\-", stdout);
        else if (strchr("\\^~'", *at))
            printf("\\(%s", *at == '\\' ? "rs" : *at == '^' ? "ha" : *at == '~' ? "ti" : "aq");
        else
            putchar(*at);
    }
}

static void print_line(const char *before, const char *text)
{
    fputs(before, stdout);
    print_text(text, "\n.PP\n");
    putchar('\n');
}

static void print_examples(const char *examples)
{
    puts(".PP\n.RS 2\n.EX");
    print_text(examples, "\n");
    puts("\n.EE\n.RE");
}

static void print_flags(const struct flag_group *group)
{
    for (const struct flag *flag = group->flags; flag->name; flag++) {
        fputs(".TP\n\\fB", stdout);
        if (flag->letter)
            printf("\\-%c\\fR, \\fB", flag->letter);
        fputs("\\-\\-", stdout);
        print_text(flag->name, "");
        fputs(flag->placeholder ? "\\fR \\fI" : "", stdout);
        print_text(flag->placeholder ? flag->placeholder : "", "");
        print_line("\\fR\n", flag->help);
    }
}

static void print_command(const struct command *command)
{
    printf(".SS hone %s %s\n", command->name, command->arguments);
    putchar(*command->summary - 'a' + 'A');
    print_text(command->summary + 1, "");
    print_line(".\n", command->description);
    for (size_t i = 0; i < MAX_FLAG_GROUPS && command->groups[i]; i++)
        if (!command->groups[i]->is_common)
            print_flags(command->groups[i]);
    print_examples(command->examples);
}

static void print_terms(const char *title, const struct term *terms)
{
    printf(".SH %s\n", title);
    for (; terms->term; terms++) {
        printf(".TP\n.B %s\n", terms->term);
        print_line("", terms->meaning);
    }
}

void help_print_manual(void)
{
    puts(".TH HONE 1 \"\" \"hone " HONE_VERSION "\" \"User Commands\"\n.nh\n.ad l");
    print_line(".SH NAME\nhone \\- ", help_summary);
    puts(".SH SYNOPSIS\n.B hone\n.I COMMAND\n.RI [ FLAG ]...");
    print_line(".SH DESCRIPTION\n", "hone is the command-line client of honed, the daemon that "
                                    "tunes kernels and serves the winners over HTTP.");
    print_examples(help_examples);
    puts(".SH COMMON FLAGS");
    print_flags(&daemon_flags);
    print_line(".PP\n", "A command that shows a table or a line takes the first of these, and one "
                        "that writes a file the second.");
    print_flags(&json_flags);
    print_flags(&output_flags);
    puts(".SH COMMANDS");
    for (const struct command *const *command = commands; *command; command++)
        print_command(*command);
    print_terms("ENVIRONMENT", help_variables);
    print_terms("EXIT STATUS", help_statuses);
    puts(".SH SEE ALSO\n.BR honed (8),\n.BR libhone (3)");
}
