/* The table of commands, shown three ways: as --help, as the man page and as completions. */
#pragma once

#include "clients/cli/command.h"

/* What is said of the program as a whole. A list of terms ends with a NULL term. */
struct term {
    const char *term, *meaning;
};
extern const char help_summary[], help_examples[];
extern const struct term help_variables[], help_statuses[];

void help_print_overview(void);
void help_print_command(const struct command *command);
void help_print_manual(void);

/* Prints what the last of the words may be, a line each, or else CHOOSE_FILE or CHOOSE_FOLDER. */
void help_complete(char *const *words);
