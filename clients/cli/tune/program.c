#include "clients/cli/tune/program.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "clients/cli/follow.h"
#include "clients/cli/interrupt.h"
#include "clients/cli/progress.h"
#include "clients/cli/reply.h"
#include "clients/cli/results.h"
#include "clients/cli/terminal.h"
#include "clients/cli/tune/invocation.h"
#include "clients/cli/tune/program_steps.h"
#include "clients/cli/tune/translation.h"
#include "tuner/base/digest.h"
#include "tuner/base/file.h"
#include "tuner/base/json_read.h"
#include "tuner/base/json_write.h"

/* A longer file is known by its size and its date. */
enum { MAX_HASHED_BYTES = 64 << 20 };
/* A whole program takes longer than a kernel, and so do its search and its runs. */
enum { USUAL_BUDGET_S = 60, USUAL_TIMEOUT_S = 600 };

const struct flag_group program_flags = {
    "For a command after --",
    (const struct flag[]){
        {"build", FLAG_TEXT, NULL, "SCRIPT", .help = "run, untimed, for each set of its knobs"},
        {"prepare", FLAG_TEXT, NULL, "SCRIPT", .help = "run, untimed, before each run"},
        {"check", FLAG_TEXT, NULL, "SCRIPT", .help = "gets the output, and fails if it is wrong"},
        {"metric", FLAG_WORDS, NULL, "REGEX", .help = "finds the figure in the output [the time]"},
        {"maximize", FLAG_SWITCH, .help = "a greater figure is better"},
        {0},
    },
    .is_common = false,
};

/* People write Perl's \d, which POSIX lacks. */
static bool compile_metric(struct program *program, const char *pattern, struct error *error)
{
    struct label posix = {""};
    bool is_in_brackets = false;
    for (const char *at = pattern; *at; at++) {
        bool is_escape = *at == '\\' && at[1];
        if (is_escape && at[1] == 'd')
            text_append(posix.text, sizeof posix.text, is_in_brackets ? "0-9" : "[0-9]");
        else
            text_append(posix.text, sizeof posix.text, "%.*s", 1 + is_escape, at);
        is_in_brackets = *at == '[' || (is_in_brackets && *at != ']');
        at += is_escape;
    }
    int code = regcomp(&program->metric, posix.text, REG_EXTENDED | REG_NEWLINE);
    if (code != 0)
        regerror(code, &program->metric, posix.text, sizeof posix.text);
    return (program->has_metric = code == 0) ||
           fail(error, ERROR_INVALID, NULL, "--metric: %s", posix.text);
}

static bool read_flags(struct program *program, const struct cli *cli, struct error *error)
{
    const cJSON *metric = json_member(cli->options, "metric");
    *program = (struct program){cli->program, cli_option(cli, "build"), cli_option(cli, "prepare"),
                                .check = cli_option(cli, "check")};
    const struct flag *const for_sources[] = {function_flags.flags, launch_flags.flags};
    for (size_t i = 0; i < LENGTH(for_sources); i++)
        for (const struct flag *flag = for_sources[i]; flag->name; flag++)
            if (json_member(cli->options, flag->name) && strcmp(flag->name, "constraint") != 0)
                return fail(error, ERROR_INVALID, NULL, "--%s is for a source, not for a command",
                            flag->name);
    if (cli->argument_count > 0 || cli_option(cli, "output"))
        return fail(error, ERROR_INVALID, NULL,
                    "give either a source or a command after --. Only a source takes -o");
    if (cJSON_IsFalse(json_member(cli->fields, "wait")) || json_member(cli->fields, "cache"))
        return fail(error, ERROR_INVALID, NULL,
                    "a command takes neither --no-wait nor --cache: --prepare can empty a cache");
    if (cJSON_IsArray(metric) || (!metric && cli_switch(cli, "maximize")))
        return fail(error, ERROR_INVALID, NULL,
                    "give one --metric, as in --metric '([0-9.]+) MB/s'");
    return !metric || compile_metric(program, metric->valuestring, error);
}

static void add_file(struct digest *version, const char *path)
{
    struct stat status;
    char size_and_date[64];
    FILE *file = stat(path, &status) == 0 && S_ISREG(status.st_mode) ? fopen(path, "re") : NULL;
    if (!file)
        return;
    text_format(size_and_date, sizeof size_and_date, "%jd %jd", (intmax_t)status.st_size,
                (intmax_t)status.st_mtime);
    if (status.st_size > MAX_HASHED_BYTES || !digest_add_stream(version, file, NULL))
        digest_add(version, size_and_date);
    fclose(file);
}

/* Finds a program as a shell would. Returns false if there is none. */
static bool find_program(const char *name, char *path)
{
    const char *folders = getenv("PATH");
    if (strchr(name, '/'))
        return text_copy(path, PATH_MAX, name) && access(path, X_OK) == 0;
    for (char *rest = strdupa(folders ? folders : ""), *folder; (folder = strsep(&rest, ":"));)
        if (text_format(path, PATH_MAX, "%s/%s", *folder ? folder : ".", name) &&
            access(path, X_OK) == 0)
            return true;
    return false;
}

/* Adds the programs and the files that the words name. One that follows -o is an output, and one
 * that is among `outputs` after -o is too. */
static void add_files(struct digest *version, const char *const *words, const char *const *outputs)
{
    static const char *const marks[] = {"-o", "--output", "of", NULL};
    for (size_t i = 0; words[i]; i++) {
        char path[PATH_MAX];
        bool is_output = i > 0 && text_is_among(words[i - 1], marks);
        for (size_t j = 0; outputs[j] && outputs[j + 1]; j++)
            is_output |= text_is_among(outputs[j], marks) &&
                         strcmp(basename(outputs[j + 1]), basename(words[i])) == 0;
        if (!is_output)
            add_file(version, find_program(words[i], path) ? path : words[i]);
    }
}

/* The op's name has a digest of the texts, and the kernel's version one of the files in them. */
static bool describe(const struct program *program, const struct cli *cli, cJSON *op, cJSON *kernel,
                     struct arena *arena, struct error *error)
{
    const char *metric = cJSON_GetStringValue(json_member(cli->options, "metric")), *name = NULL;
    const char *texts[] = {program->build, program->prepare, program->check, metric};
    const char **built = program_script_words(program->build ? program->build : "", arena, error);
    const char **checked = program_script_words(program->check ? program->check : "", arena, error);
    struct digest identity = {0}, version = {0};
    char text[PATH_MAX];
    for (char *const *word = program->words; *word && !name; word++)
        name = (*word)[text_identifier_length(*word)] == '=' ? NULL : *word;
    if (!built || !checked ||
        (!name && !fail(error, ERROR_MISSING, NULL, "name a program after --")))
        return false;
    if (!program->build && !strchr(name, '{') && !find_program(name, text))
        return fail(error, ERROR_INVALID, NULL, "cannot run %s: there is no such program%s", name,
                    strchr(name, ' ')
                        ? ". Give the command as words, with no quotes around the whole"
                        : "");
    digest_add_all(&identity, (const char *const *)program->words);
    for (size_t i = 0; i < LENGTH(texts); i++)
        digest_add(&identity, texts[i] ? texts[i] : "");
    digest_add(&identity, cli_switch(cli, "maximize") ? "most" : "least");
    add_files(&version, (const char *const *)program->words, built);
    add_files(&version, built, built);
    add_files(&version, checked, built);
    digest_add(&version, identity.hex);
    json_put_string(kernel, "version", version.hex);

    const cJSON *knob = NULL;
    cJSON *for_build = program->build ? json_put_list(kernel, "build") : NULL;
    cJSON_ArrayForEach (knob, json_member(kernel, "knobs")) {
        digest_add(&identity, knob->string);
        if (for_build && invocation_mentions(program->build, knob->string))
            json_put_string(for_build, NULL, knob->string);
    }
    name = basename(name);
    text_format(text, sizeof text, "%s%.*s_%.8s", isalpha((unsigned char)*name) ? "" : "command",
                (int)fmin(28, (double)text_identifier_length(name)), name, identity.hex);
    json_put_string(op, "name", text);
    json_put_string(kernel, "name", text);
    json_put_string(kernel, "op", text);
    *text = '\0';
    for (char *const *word = program->words; *word; word++)
        text_append(text, sizeof(struct label), "%s%s", *text ? " " : "", *word);
    json_put_string(op, "description", text);
    json_put_object(op, "dims");
    json_put_boolean(op, "generated", true);
    cJSON *client = json_put_object(op, "client");
    json_put_string(client, "checked",
                    program->check ? "By its exit status, and by the script of --check."
                                   : "Only by its exit status.");
    json_put_string(client, "metric", metric);
    json_put_boolean(client, "maximize", cli_switch(cli, "maximize"));
    return true;
}

/* A knob is also a variable, which a program may read unasked. But one in small letters that
 * stands nowhere is more likely a slip. */
static void warn_of_unused_knobs(const struct program *program, const cJSON *kernel)
{
    const cJSON *knob = NULL;
    cJSON_ArrayForEach (knob, json_member(kernel, "knobs")) {
        bool is_used = isupper((unsigned char)*knob->string) ||
                       (program->build && invocation_mentions(program->build, knob->string)) ||
                       (program->prepare && invocation_mentions(program->prepare, knob->string));
        for (char *const *word = program->words; *word; word++)
            is_used |= invocation_mentions(*word, knob->string);
        if (!is_used)
            say(stderr, STYLE_WARNING,
                "hone: the command has no {%s}, so that knob is only a variable in its "
                "environment\n",
                knob->string);
    }
}

/* A winner is stored under the daemon's hardware, which must therefore be ours. */
static bool check_machine(struct cli *cli, struct error *error)
{
    struct reply devices;
    char own[64] = "";
    FILE *file = fopen("/proc/sys/kernel/random/boot_id", "re");
    bool is_read = file && fscanf(file, "%63s", own) == 1;
    if (file)
        fclose(file);
    if (!api_call(cli->api, &(struct call){.path = "/devices"}, &devices, error))
        return false;
    bool is_here = !is_read || strcmp(reply_text(devices.json, "boot_id"), own) == 0;
    reply_free(&devices);
    return is_here || fail(error, ERROR_INVALID, NULL,
                           "%s is on another machine: a command is tuned by a honed on its own, so "
                           "give --local or --state",
                           api_url(cli->api));
}

static bool declare(const struct program *program, struct cli *cli, cJSON *kernel,
                    struct error *error)
{
    struct upload_body op = {.is_op = true, .body = cJSON_CreateObject()}, own = {.body = kernel};
    const cJSON *constraints = json_member(cli->options, "constraint");
    const char *device = reply_text(cli->fields, "device"),
               *strategy = reply_text(cli->fields, "strategy");
    struct arena arena = {0};
    for (const cJSON *each = json_first(constraints); each; each = json_next(constraints, each))
        json_put_string(translation_list(kernel, "constraints"), NULL, each->valuestring);
    json_put_string(kernel, "device",
                    strncmp(device, "cuda", strlen("cuda")) == 0 ? "cuda" : "cpu");
    bool ok = describe(program, cli, op.body, kernel, &arena, error) &&
              text_copy(op.name, sizeof op.name, reply_text(kernel, "name")) &&
              text_copy(own.name, sizeof own.name, op.name) && cli_connect_or_start(cli, error) &&
              check_machine(cli, error) && upload_body_send(&op, cli->api, NULL, error) &&
              upload_body_send(&own, cli->api, NULL, error);
    cJSON_Delete(op.body);
    arena_free(&arena);
    json_put_string(cli->fields, "op", op.name);
    json_put_string(cli->fields, "cache", "hot");
    if (!*device)
        json_put_string(cli->fields, "device", "cpu");
    if (!json_member(cli->fields, "timeout_s"))
        json_put_integer(cli->fields, "timeout_s", USUAL_TIMEOUT_S);
    if (!json_member(cli->fields, "budget_s") && !json_member(cli->fields, "max_trials") &&
        !text_is_among(strategy, (const char *const[]){"exhaustive", "default", NULL}))
        json_put_integer(cli->fields, "budget_s", USUAL_BUDGET_S);
    else if (!json_member(cli->fields, "budget_s") && json_member(cli->fields, "max_trials"))
        json_put_integer(cli->fields, "budget_s", 24 * 3600);
    return ok;
}

struct session {
    struct program *program;
    struct cli *cli;
    int64_t job;
    struct progress progress;
    bool shows_progress, has_ended, has_failed;
    struct error error;
};

/* This is the `tick` of a call that waits for the job, and whose end would cancel it. It runs all
 * the steps. */
static void run_steps(void *context)
{
    struct session *session = context;
    char path[64];
    text_format(path, sizeof path, "/jobs/%" PRId64 "/step", session->job);
    struct call call = {"POST", path, .needs_token = true};
    cJSON *result = cJSON_CreateObject();
    bool had_ended = session->has_ended;
    for (struct reply step; !session->has_ended; reply_free(&step)) {
        bool ok = api_send(session->cli->api, &call, result, &step, &session->error);
        const char *action = reply_text(step.json, "do");
        if (ok && session->shows_progress)
            progress_tick(&session->progress);
        if (ok && json_member(step.json, "step")) {
            cJSON_Delete(result);
            result = cJSON_CreateObject();
            ok = program_run_step(session->program, step.json, result, &session->error);
        }
        session->has_failed = !ok && interrupt_level() == 0;
        session->has_ended = !ok || strcmp(action, "end") == 0;
    }
    cJSON_Delete(result);
    if (session->has_failed && !had_ended)
        job_cancel(session->cli, session->job, NULL, &(struct error){0});
}

static bool run_job(struct program *program, struct cli *cli, const struct reply *job,
                    struct error *error)
{
    struct session session = {program, cli, .job = reply_id(job->json)};
    char path[64];
    text_format(path, sizeof path, "/jobs/%" PRId64 "?cancel_on_close=true", session.job);
    struct call call = {
        .path = path, .patience_s = INFINITY, .tick = run_steps, .context = &session};
    session.shows_progress =
        progress_begin(&session.progress, cli->api, job->json) && !cli_switch(cli, "json");
    session.progress.has_metric = program->has_metric;
    if (api_call(cli->api, &call, NULL, &(struct error){0}))
        run_steps(&session); /* A daemon with too many waiting clients answers at once. */
    progress_end(&session.progress);
    if (session.has_failed)
        *error = session.error;
    return !session.has_failed;
}

/* The files on the disk are otherwise those of whichever config was timed last. */
static bool leave_winner_built(struct program *program, const cJSON *config, struct error *error)
{
    cJSON *step = cJSON_CreateObject(), *result = cJSON_CreateObject();
    json_put(step, "config", cJSON_Duplicate(config, true));
    json_put_integer(step, "step", 0);
    bool ok = (json_member(step, "config") || fail_memory(error)) &&
              program_run_step(program, step, result, error) &&
              (!*reply_text(result, "message") ||
               fail(error, ERROR_INVALID, NULL, "%s", reply_text(result, "message")));
    cJSON_Delete(step);
    cJSON_Delete(result);
    return ok;
}

/* Prints the command with the winner's values, quoted for a shell. */
static bool print_winner(const struct program *program, const cJSON *config, struct error *error)
{
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_+-=/.,:@%";
    struct arena arena = {0};
    struct invocation command;
    bool ok = invocation_of_words(&command, program->words, config, &arena, error);
    const char **lists[] = {command.environment, command.argv};
    const cJSON *knob = config->child;
    fputs(ok ? "\nThe best:" : "", stdout);
    for (size_t i = 0; ok && i < LENGTH(lists); i++)
        for (const char **word = lists[i]; *word; word++) {
            bool is_in_words = false;
            for (char *const *own = program->words; knob && *own; own++)
                is_in_words |= invocation_mentions(*own, knob->string) && !strchr(*own, '$') &&
                               strncmp(*own, *word, strlen(knob->string) + 1) != 0;
            knob = knob ? knob->next : NULL;
            if (is_in_words)
                continue;
            int bare = i == 0 ? (int)strcspn(*word, "=") + 1 : 0;
            bool is_plain = **word && !(*word)[strspn(*word, plain)];
            say(stdout, STYLE_PLAIN, " %.*s%s", bare, *word, is_plain ? "" : "'");
            for (const char *at = *word + bare; *at; at++)
                fputs(*at == '\'' ? "'\\''" : (char[]){*at, '\0'}, stdout);
            fputs(is_plain ? "" : "'", stdout);
        }
    putchar('\n');
    arena_free(&arena);
    return ok;
}

enum status program_tune(struct cli *cli, cJSON *kernel, struct error *error)
{
    struct program program;
    struct reply job = {0};
    enum status status = STATUS_ERROR;
    bool ok = read_flags(&program, cli, error) && declare(&program, cli, kernel, error) &&
              job_submit(cli, "/bench?client=true", cli->fields, &job, error);
    if (ok)
        warn_of_unused_knobs(&program, kernel);
    if (ok && !cli_switch(cli, "json"))
        results_print_heading(cli, stdout, job.json);
    if (ok && run_job(&program, cli, &job, error) && job_follow(cli, &job, true, error)) {
        const cJSON *best = json_member(json_first(json_member(job.json, "results")), "best");
        results_print(cli, &job);
        status = results_judge(job.json, error);
        const cJSON *config = json_member(best, "config");
        if (status == STATUS_OK &&
            !(leave_winner_built(&program, config, error) &&
              (cli_switch(cli, "json") || print_winner(&program, config, error))))
            status = STATUS_ERROR;
    }
    reply_free(&job);
    builds_free(&program.builds);
    if (program.has_metric)
        regfree(&program.metric);
    return status;
}
