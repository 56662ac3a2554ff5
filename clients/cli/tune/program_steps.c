#include "clients/cli/tune/program_steps.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "clients/cli/interrupt.h"
#include "clients/cli/reply.h"
#include "clients/cli/terminal.h"
#include "clients/cli/tune/invocation.h"
#include "tuner/base/digest.h"
#include "tuner/base/json_read.h"
#include "tuner/base/json_write.h"

/* A metric is looked for in this much of the end of the output. */
enum { SEARCHED_BYTES = 1 << 20 };

static const double longest_build_s = 3000;
static const double least_metric = 1e-6, greatest_metric = 1e12;

/* A step in progress. It goes on until it has a status. */
struct step {
    struct program *program;
    const cJSON *config;
    double timeout_s, left_s;
    const char *status;
    struct label message;
    struct arena arena;
};

const char **program_script_words(const char *script, struct arena *arena, struct error *error)
{
    char *rest = arena_text(arena, script, error);
    const char **words = rest ? arena_array(arena, strlen(rest) + 2, sizeof *words, error) : NULL;
    for (size_t count = 0; words && rest;)
        if (*(words[count] = strsep(&rest, " \t\n'\"=;&|<>()")))
            count++;
        else
            words[count] = NULL;
    return words;
}

/* Returns whether it ended well. Otherwise the step gets `failure`, or a status for the delay. */
static bool run(struct step *step, const struct invocation *invocation, const char *subject,
                const char *failure, double limit_s, double *elapsed_s)
{
    struct label how;
    enum run_end ending = invocation_run(invocation, limit_s, elapsed_s, &how);
    if (ending == ENDED_BADLY) {
        step->status = failure;
        text_format(step->message.text, sizeof step->message.text, "%s %s", subject, how.text);
    } else if (ending == ENDED_LATE && strcmp(failure, "compile_error") == 0) {
        step->status = failure;
        text_format(step->message.text, sizeof step->message.text,
                    "%s was ended after %.0f s, which is a build's limit", subject, limit_s);
    } else if (ending == ENDED_LATE) {
        step->status = limit_s < step->timeout_s ? "skipped" : "timeout";
        text_format(step->message.text, sizeof step->message.text,
                    "%s was ended after %.3g s: raise %s to let it finish", subject, limit_s,
                    limit_s < step->timeout_s ? "--budget" : "--timeout");
    }
    return ending == ENDED_WELL;
}

static bool build(struct step *step, const struct invocation *command, struct error *error)
{
    struct program *program = step->program;
    struct invocation script;
    struct digest set = {0};
    if (!invocation_of_script(&script, program->build, step->config, false, &step->arena, error))
        return false;
    digest_add(&set, "knobs");
    digest_add_all(&set, script.environment);
    bool has_warned = program->builds.overwritten != NULL;
    if (builds_make_current(&program->builds, set.hex))
        return true;
    if (program->builds.overwritten && !has_warned)
        say(stderr, STYLE_WARNING,
            "hone: builds overwrite %s, so they are repeated whenever the config changes. To save "
            "that time, put the knobs in its name.\n",
            program->builds.overwritten);
    const char *text = invocation_expand(program->build, step->config, &step->arena, error);
    const char **words = text ? program_script_words(text, &step->arena, error) : NULL;
    return words && builds_begin(&program->builds, command->argv, words, error) &&
           builds_end(
               &program->builds, set.hex,
               run(step, &script, "the build", "compile_error", longest_build_s, &(double){0}),
               command->argv, words, error);
}

/* Takes the last match, or its first group. */
static bool read_metric(struct step *step, int fd, double *figure, struct error *error)
{
    off_t end = lseek(fd, 0, SEEK_END);
    char *text = allocated(calloc(1, SEARCHED_BYTES + 1), error), *last = NULL;
    if (!text)
        return false;
    ssize_t length =
        pread(fd, text, SEARCHED_BYTES, end > SEARCHED_BYTES ? end - SEARCHED_BYTES : 0);
    for (ssize_t i = 0; i < length; i++)
        if (!text[i] || text[i] == '\r')
            text[i] = '\n';
    regmatch_t match[2], found = {0};
    for (char *at = text; *at && regexec(&step->program->metric, at, LENGTH(match), match,
                                         at > text && at[-1] != '\n' ? REG_NOTBOL : 0) == 0;
         at += match[0].rm_eo > 0 ? match[0].rm_eo : 1) {
        found = match[match[1].rm_so >= 0];
        last = at;
    }
    char number[64] = "", *rest = NULL;
    if (last)
        text_format(number, sizeof number, "%.*s", (int)(found.rm_eo - found.rm_so),
                    last + found.rm_so);
    free(text);
    *figure = strtod(number, &rest);
    if (*text_trim(rest) || !(*figure >= least_metric && *figure <= greatest_metric)) {
        step->status = "crash";
        text_format(step->message.text, sizeof step->message.text,
                    last ? "--metric found \"%s\", which is not a number from 1e-6 to 1e12: put a "
                           "group around just the number"
                         : "--metric matches nothing in the output%s",
                    number);
    }
    return true;
}

static bool run_script(struct step *step, const char *text, int input_fd, const char *subject,
                       const char *failure, struct error *error)
{
    struct invocation script;
    if (!text || step->status)
        return true;
    if (!invocation_of_script(&script, text, step->config, true, &step->arena, error))
        return false;
    script.input_fd = input_fd;
    run(step, &script, subject, failure, step->timeout_s, &(double){0});
    return true;
}

/* The output is kept only if something reads it. A check gets the standard output alone. */
static bool run_once(struct step *step, struct invocation *command, bool is_checked, double *figure,
                     struct error *error)
{
    const struct program *program = step->program;
    const char *check = is_checked ? program->check : NULL;
    int fd = check || program->has_metric ? memfd_create("output", MFD_CLOEXEC) : 0;
    int errors_fd = program->has_metric ? memfd_create("errors", MFD_CLOEXEC) : 0;
    command->output_fd = fd;
    command->errors_fd = errors_fd;
    bool ok = ((fd >= 0 && errors_fd >= 0) || fail_errno(error, "cannot keep the output")) &&
              run_script(step, program->prepare, 0, "--prepare", "launch_error", error);
    if (ok && !step->status &&
        run(step, command, "it", "crash", fmin(step->timeout_s, step->left_s), figure)) {
        *figure *= 1e6;
        if (program->has_metric && (ok = read_metric(step, fd, figure, error)) && step->status) {
            struct label first = step->message;
            step->status = NULL;
            ok = read_metric(step, errors_fd, figure, error);
            step->message = strstr(step->message.text, "matches nothing") ? first : step->message;
        }
        lseek(fd ? fd : -1, 0, SEEK_SET);
        ok = ok && run_script(step, check, fd, "--check", "wrong", error);
    }
    if (fd > 0)
        close(fd);
    if (errors_fd > 0)
        close(errors_fd);
    return ok;
}

bool program_run_step(struct program *program, const cJSON *json, cJSON *result,
                      struct error *error)
{
    const char *action = reply_text(json, "do");
    struct step step = {program, json_member(json, "config"), reply_number(json, "timeout_s"),
                        .left_s = reply_number(json, "left_s")};
    bool is_check = strcmp(action, "check") == 0;
    int calls = is_check ? 1 : (int)fmax(0, reply_number(json, "calls"));
    int warm_ups = (int)fmax(0, reply_number(json, "warm_up_calls"));
    double sum = 0;
    struct invocation command;
    bool ok = invocation_of_words(&command, program->words, step.config, &step.arena, error) &&
              (!program->build || build(&step, &command, error));
    for (int call = -warm_ups; ok && !step.status && call < calls; call++) {
        double figure = 0;
        ok = run_once(&step, &command, is_check, &figure, error);
        sum += call >= 0 ? figure : 0;
    }
    arena_free(&step.arena);
    json_put_integer(result, "step", (int64_t)reply_number(json, "step"));
    json_put_string(result, "status", step.status ? step.status : "ok");
    if (step.status)
        json_put_string(result, "message", step.message.text);
    else if (calls > 0)
        json_put(result, program->has_metric ? "metric" : "time_us",
                 cJSON_CreateNumber(sum / calls));
    return ok;
}
