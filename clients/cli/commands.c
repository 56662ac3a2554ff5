/* The commands, and the flags that several of them take. */
#include "clients/cli/command.h"

#include <string.h>

#include "tuner/base/spelling.h"

const struct command *const commands[] = {
    &bench_command,  &tune_command,    &compare_command,    &run_command,    &best_command,
    &source_command, &history_command, &winners_command,    &misses_command, &jobs_command,
    &cancel_command, &report_command,  &devices_command,    &ops_command,    &kernels_command,
    &suites_command, &add_command,     &remove_command,     &export_command, &import_command,
    &check_command,  &doctor_command,  &completion_command, &help_command,   NULL,
};

const struct command *command_find(const char *name, struct error *error)
{
    struct spelling spelling = {.word = name};
    for (const struct command *const *command = commands; *command; command++) {
        if (strcmp((*command)->name, name) == 0)
            return *command;
        spelling_offer(&spelling, (*command)->name);
    }
    spelling_error(error, &spelling, NULL, "command");
    return NULL;
}

const struct flag *command_flag(const struct command *command, size_t index)
{
    for (size_t i = 0; i < MAX_FLAG_GROUPS && command->groups[i]; i++)
        for (const struct flag *flag = command->groups[i]->flags; flag->name; flag++)
            if (index-- == 0)
                return flag;
    return NULL;
}

const struct flag_group json_flags = {
    "Output",
    (const struct flag[]){
        {.name = "json", FLAG_SWITCH, .help = "print the daemon's reply, and nothing else"},
        {0},
    },
    .is_common = true,
};

const struct flag_group verbose_flags = {
    "Output",
    (const struct flag[]){
        {"verbose", FLAG_SWITCH, .help = "a table of kernels for each problem, and the fits",
         .letter = 'v'},
        {0},
    },
    .is_common = false,
};

const struct flag_group output_flags = {
    "Output",
    (const struct flag[]){
        {"output", FLAG_TEXT, NULL, "FILE", "write to a file, which changes only on success",
         CHOOSE_FILE, 'o'},
        {0},
    },
    .is_common = true,
};

const struct flag_group daemon_flags = {
    "Daemon",
    (const struct flag[]){
        {"url", FLAG_TEXT, NULL, "URL", .help = "its address [$HONE_URL, or 127.0.0.1:4663]"},
        {"token-file", FLAG_TEXT, NULL, "FILE", "holds its token, which uploads and imports need",
         .choices = CHOOSE_FILE},
        {"cacert", FLAG_TEXT, NULL, "FILE", "the certificates to trust for an https address",
         .choices = CHOOSE_FILE},
        {"local", FLAG_SWITCH, .help = "start a private daemon for this one command"},
        {"state", FLAG_TEXT, NULL, "DIR", "keep a private daemon's winners and builds here",
         .choices = CHOOSE_FOLDER},
        {"load", FLAG_TEXTS, NULL, "DIR",
         "give a private daemon the ops and kernels under a folder", .choices = CHOOSE_FOLDER},
        {0},
    },
    .is_common = true,
};

const struct flag_group condition_flags = {
    "Device",
    (const struct flag[]){
        {"device", FLAG_TEXT, "device", "NAME",
         "cpu, cuda:0 and so on [a GPU, if the op has a kernel for one]", .choices = "/devices"},
        {"cache", FLAG_TEXT, "cache", "hot|cold",
         "cold evicts the caches before each call [hot on a CPU]", .choices = "hot cold"},
        {"max-threads", FLAG_NUMBER, "max_threads", "N",
         .help = "for a program that has only part of the CPU"},
        {"transfers", FLAG_BOOLEAN, "transfers",
         .help = "on a GPU, include the copies to and from the host"},
        {0},
    },
    .is_common = false,
};

const struct flag_group search_flags = {
    "Search",
    (const struct flag[]){
        {"budget", FLAG_SECONDS, "budget_s", "TIME",
         .help = "for each problem: 3, 500ms, 2m [20 seconds]"},
        {"strategy", FLAG_TEXT, "strategy", "NAME", "auto, model, random, exhaustive or default",
         .choices = "auto model random exhaustive default"},
        {"max-trials", FLAG_NUMBER, "max_trials", "N", .help = "for each problem"},
        {"timeout", FLAG_SECONDS, "timeout_s", "TIME",
         .help = "for one call of a kernel [30 seconds]"},
        {"samples", FLAG_NUMBER, "samples", "N", .help = "for each candidate [adaptive]"},
        {"calls-per-sample", FLAG_NUMBER, "calls_per_sample", "N",
         .help = "timed as one batch [adaptive]"},
        {"min-time", FLAG_SECONDS, "min_time_s", "TIME",
         .help = "sample each candidate at least this long [adaptive]"},
        {"seed", FLAG_NUMBER, "seed", "N", .help = "of the inputs and the search [random]"},
        {"no-store", FLAG_NEGATED, "store", .help = "only measure, and change no stored winner"},
        {"no-wait", FLAG_NEGATED, "wait", .help = "print the job's number, and leave it running"},
        {0},
    },
    .is_common = false,
};
