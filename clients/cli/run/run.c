/* hone run. Whatever goes wrong on our side is said on standard error, and the program runs all the
 * same. Only a wrong command line keeps it from starting. */
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "clients/cli/interrupt.h"
#include "clients/cli/run/program.h"
#include "clients/cli/run/summary.h"
#include "clients/cli/run/tuning.h"
#include "clients/cli/terminal.h"
#include "tuner/base/file.h"
#include "tuner/base/json_read.h"

static const double usual_budget_s = 60, longest_budget_s = 86400;

struct run {
    struct cli *cli;
    double budget_s;
    struct output report;
    struct profile profile;
    struct winner_cache cache;
    struct program_end end;
};

/* A mistake is found now, and not after a program that ran for an hour. */
static bool prepare(struct run *run, struct error *error)
{
    const struct cli *cli = run->cli;
    const cJSON *budget = json_member(cli->options, "budget");
    const char *report = cli_option(cli, "report"), *save = cli_option(cli, "save");
    if (!cli->program || !*cli->program)
        return fail(error, ERROR_MISSING, NULL,
                    "name a program after --, as in: hone run -- python3 train.py");
    if (budget) /* A flag's number is kept as its text. */
        run->budget_s = strtod(budget->valuestring, NULL);
    if (!(run->budget_s > 0 && run->budget_s <= longest_budget_s))
        return fail(error, ERROR_INVALID, NULL, "--budget must be above 0, and at most %.0f s",
                    longest_budget_s);
    if (!cli_check_daemon_flags(cli, error) || (save && !folder_make(save, error)) ||
        (report && !output_open(&run->report, report, error)))
        return false;
    if (*run->report.draft) { /* The program must not find it lying there. */
        output_close(&run->report, false, error);
        run->report.file = NULL;
    }
    return true;
}

/* Returns the variable with `value` added to its list, or NULL if memory ran out. */
static char *extended(const char *name, const char *value)
{
    const char *others = getenv(name);
    char *variable = NULL;
    bool has_others = others && *others;
    int length = asprintf(&variable, "%s=%s%s%s", name, has_others ? others : "",
                          has_others ? ":" : "", value);
    return length < 0 ? NULL : variable;
}

/* A program that is built with AddressSanitizer refuses to start after a preloaded library, unless
 * it is told not to mind. */
static bool run_program(struct run *run, struct error *error)
{
    char *variables[4] = {0};
    if (*run->cache.preloaded) {
        variables[0] = extended("LD_PRELOAD", run->cache.preloaded);
        variables[1] = extended("ASAN_OPTIONS", "verify_asan_link_order=0");
        variables[2] = run->profile.header ? run->profile.variable : NULL;
    }
    bool ok = program_run(run->cli->program, variables, &run->end, error);
    free(variables[0]);
    free(variables[1]);
    return ok;
}

static void warn_unless(bool ok, const struct error *error)
{
    if (!ok && interrupt_level() == 0)
        say_error(error->message);
}

static bool write_report(struct run *run, const char *path, struct error *error)
{
    if (!run->report.file && !output_open(&run->report, path, error))
        return false;
    bool ok = summary_write_report(&run->profile, &run->cache, run->end.elapsed_s, run->report.file,
                                   error);
    return output_close(&run->report, ok, error);
}

static void conclude(struct run *run, struct error *error)
{
    struct cli *cli = run->cli;
    const char *report = cli_option(cli, "report"), *save = cli_option(cli, "save");
    warn_unless(profile_read(&run->profile, error), error);
    if (run->cache.fault)
        say(stderr, STYLE_WARNING, "hone: %s %s, so no call was served\n", run->cache.path,
            run->cache.fault);
    if (cli_switch(cli, "tune") && !run->end.was_told_to_stop &&
        !tuning_run(cli, &run->profile, &run->cache, run->budget_s, error)) {
        local_explain(&cli->local, error);
        warn_unless(false, error);
    }
    if (run->profile.header && !cli_switch(cli, "quiet"))
        summary_print(&run->profile, &run->cache, run->end.elapsed_s);
    if (report)
        warn_unless(write_report(run, report, error), error);
    if (save)
        warn_unless(winner_cache_save(&run->cache, save, error), error);
    if (!run->end.was_told_to_stop && interrupt_level() == 0)
        request_note_misses(cli, &run->profile, &run->cache);
}

static enum status run_run(struct cli *cli, struct error *error)
{
    struct run run = {cli, .budget_s = usual_budget_s};
    /* Our files must not take the place of a standard stream that is closed. */
    int spare = 0;
    while ((spare = open("/dev/null", O_RDWR | O_CLOEXEC)) >= 0 && spare <= STDERR_FILENO)
        continue;
    close(spare);
    if (!prepare(&run, error))
        return STATUS_ERROR;
    warn_unless(winner_cache_open(&run.cache, cli_option(cli, "state"), error), error);
    warn_unless(profile_open(&run.profile, error), error);
    interrupt_reraise();
    if (run_program(&run, error)) {
        conclude(&run, error);
    } else {
        say_error(error->message);
    }
    profile_close(&run.profile);
    winner_cache_close(&run.cache);
    cli_free(cli);
    interrupt_reraise();
    program_end_alike(&run.end);
}

static const struct flag_group run_flags = {
    "Flags",
    (const struct flag[]){
        {"tune", FLAG_SWITCH, .help = "when the program has ended, tune its costliest calls"},
        {"budget", FLAG_SECONDS, NULL, "TIME", .help = "for all the tuning: 30, 5m [60 seconds]"},
        {"report", FLAG_TEXT, NULL, "FILE", "write all the calls as JSON", .choices = CHOOSE_FILE},
        {"save", FLAG_TEXT, NULL, "DIR",
         "write the winners as DIR/" BLAS_LIBRARY_NAME ", for LD_PRELOAD",
         .choices = CHOOSE_FOLDER},
        {"quiet", FLAG_SWITCH, .help = "leave out the table of calls", .letter = 'q'},
        {0},
    },
    .is_common = false,
};

const struct command run_command = {
    .name = "run",
    .arguments = "-- PROGRAM [ARGUMENT]...",
    .takes_program = true,
    .summary = "make an unchanged program's BLAS calls faster",
    .description =
        "Runs a program that uses a BLAS, as NumPy, R, Octave and Fortran programs do. Calls of "
        "gemm, gemv and syrk that have been tuned go to hone's winners, and all others to the "
        "program's "
        "own library. A table on standard error then shows where the BLAS time went. Standard "
        "input and output, signals and the exit status are the program's.\n"
        "With --tune, the costliest calls are then tuned as the program made them. A winner is "
        "kept "
        "only if it clearly beats the library that the program loaded. Results may differ from the "
        "library's in the last place.\n"
        "Winners are cached in ~/.cache/hone/blas, or under --state. Tuning uses your own daemon "
        "if "
        "one answers, and else starts a private one. Serving needs no daemon.",
    .groups = {&run_flags, &daemon_flags},
    .examples = "hone run --tune -- python3 train.py\n"
                "hone run -- python3 train.py\n"
                "hone run --tune --budget 5m --save tuned -- Rscript fit.R",
    .run = run_run,
};
