/* A command of `hone`. Its description is the one source of the parser's rules, of --help, of the
 * man page and of completion. To add a command, define one and list it in commands.c. */
#pragma once

#include <cjson/cJSON.h>
#include <stddef.h>

#include "tuner/base/error.h"

/* The exit status. */
enum status {
    STATUS_OK,
    STATUS_NO,    /* it ran, and the answer is bad: no winner, a failed job, a slower kernel */
    STATUS_ERROR, /* it could not run */
    STATUS_NOISY, /* too noisy to say */
};

enum flag_kind {
    FLAG_SWITCH,  /* takes no value, and is true */
    FLAG_NEGATED, /* takes no value, and is false */
    FLAG_BOOLEAN, /* true, unless true or false follows */
    FLAG_TEXT,    /* given once */
    FLAG_TEXTS,   /* may be repeated */
    FLAG_WORDS,   /* likewise, and its value may begin with a dash */
    FLAG_NUMBER,  /* one item of a list */
    FLAG_DIM,     /* a number, or a span such as 1..64, which stays a text */
    FLAG_SECONDS, /* 3, 500ms, 2m */
    FLAG_LIST,    /* names, numbers and ranges, with commas between; may be repeated */
    FLAG_SHAPE,   /* m=200,n=400; may be repeated */
    FLAG_KNOB,    /* tile=4,8; may be repeated */
    FLAG_CONFIG,  /* gemm_tiled,tile=4,threads=2; may be repeated */
};

/* What completion offers: words with spaces between them, or one of these. The names in a list
 * of the daemon's are "/" and the list. */
#define CHOOSE_FILE "<file>"
#define CHOOSE_FOLDER "<folder>"
#define CHOOSE_COMMAND "<command>"
#define CHOOSE_DTYPE "f32 f64 c64 c128 i32 tf32 f16 bf16 fp8 i8"

struct flag {
    const char *name; /* less its dashes; NULL ends a list of flags */
    enum flag_kind kind;
    const char *field;       /* that it sets in the request; NULL for an option of the command's */
    const char *placeholder; /* NULL if it takes no value */
    const char *help;
    const char *choices; /* may be NULL */
    char letter;         /* may be 0 */
};

struct flag_group {
    const char *title;
    const struct flag *flags;
    bool is_common; /* the man page describes it once, and not under each command */
};

enum { MAX_FLAG_GROUPS = 10, MAX_ARGUMENTS = 64 };

struct cli;

struct command {
    const char *name;
    const char *arguments; /* as the usage line shows them; "" if there are none */
    size_t least, most;    /* how many it takes */
    const char *choices;   /* for the arguments; may be NULL */
    const char *summary;
    const char *description;                          /* paragraphs, with "\n" between them */
    const struct flag_group *groups[MAX_FLAG_GROUPS]; /* up to the first NULL */
    bool takes_dims;                                  /* any dim or option of an op is a flag too */
    bool takes_program;                               /* the words after -- are a command line */
    const char *examples;                             /* a line each */
    /* A message left in `error` is printed, whatever the status. */
    enum status (*run)(struct cli *cli, struct error *error);
};

/* Ends with NULL. */
extern const struct command *const commands[];

const struct command *command_find(const char *name, struct error *error);

/* All of a command's flags in turn, from index 0; NULL after the last. */
const struct flag *command_flag(const struct command *command, size_t index);

extern const struct command bench_command, tune_command, compare_command, run_command, best_command,
    source_command, winners_command, history_command, jobs_command, cancel_command, report_command,
    misses_command, devices_command, ops_command, kernels_command, suites_command, add_command,
    remove_command, export_command, import_command, check_command, doctor_command, help_command,
    completion_command;

/* --json; --verbose; --output; and how the daemon is reached. */
extern const struct flag_group json_flags, verbose_flags, output_flags, daemon_flags;

/* The device and how it is used; and the limits of a search. */
extern const struct flag_group condition_flags, search_flags;
