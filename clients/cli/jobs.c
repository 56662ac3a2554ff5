/* hone jobs, cancel and report. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "clients/cli/follow.h"
#include "clients/cli/reply.h"
#include "clients/cli/results.h"
#include "clients/cli/table.h"
#include "tuner/base/json_read.h"
#include "tuner/base/json_write.h"
#include "tuner/base/text.h"

static bool find_last(struct cli *cli, int64_t *id, struct error *error)
{
    struct reply reply;
    if (!api_call(cli->api, &(struct call){.path = "/jobs?limit=1"}, &reply, error))
        return false;
    *id = reply_id(json_first(json_member(reply.json, "jobs")));
    reply_free(&reply);
    return *id > 0 || fail(error, ERROR_NOT_FOUND, NULL, "there are no jobs yet");
}

/* Connects, and reads 7, #7, a job's address or "last". */
static bool find_job(struct cli *cli, const char *word, int64_t *id, struct error *error)
{
    if (strcasecmp(word, "last") == 0)
        return cli_connect(cli, error) && find_last(cli, id, error);
    const char *in_url = strstr(word, "/jobs/");
    const char *digits = in_url ? in_url + strlen("/jobs/") : word + (*word == '#');
    size_t length = strspn(digits, "0123456789");
    if (length == 0 || length > 15 || digits[length])
        return fail(error, ERROR_INVALID, NULL,
                    "\"%.64s\" is no job: give its number from \"hone jobs\", or \"last\"", word);
    *id = strtoll(digits, NULL, 10);
    return cli_connect(cli, error);
}

static enum style style_of(const char *state)
{
    if (strcmp(state, "failed") == 0)
        return STYLE_BAD;
    if (strcmp(state, "cancelled") == 0)
        return STYLE_DIM;
    return strcmp(state, "done") == 0 ? STYLE_GOOD : STYLE_WARNING;
}

/* The op comes first, and how the client waited is of no interest. */
static struct label label_request(const cJSON *request)
{
    cJSON *rest = cJSON_Duplicate(request, true), *op = cJSON_DetachItemFromObject(rest, "op");
    cJSON_DeleteItemFromObject(rest, "wait");
    struct label label = label_value(op), fields = label_value(rest);
    text_append(label.text, sizeof label.text, "%s%s", op && *fields.text ? " " : "", fields.text);
    cJSON_Delete(op);
    cJSON_Delete(rest);
    return label;
}

static void print_jobs(const cJSON *reply)
{
    static const struct column columns[] = {{"JOB", true},      {"STATE", false},
                                            {"PROBLEMS", true}, {"TRIALS", true},
                                            {"CREATED", false}, {"REQUEST", false}};
    struct table table = {.columns = columns, .column_count = LENGTH(columns)};
    const cJSON *jobs = json_member(reply, "jobs"), *job = NULL;
    int64_t id = 0;
    cJSON_ArrayForEach (job, jobs) {
        const cJSON *counts = json_member(job, "progress");
        const char *state = reply_text(job, "state");
        table_cell(&table, STYLE_NAME, "%" PRId64, id = reply_id(job));
        table_cell(&table, style_of(state), "%s", state);
        table_cell(&table, STYLE_PLAIN, "%.0f/%.0f", reply_number(counts, "problems_done"),
                   reply_number(counts, "problems"));
        table_cell(&table, STYLE_PLAIN, "%.0f", reply_number(counts, "trials"));
        table_cell(&table, STYLE_DIM, "%s", label_age(reply_text(job, "created_at")).text);
        table_cell(&table, STYLE_PLAIN, "%s", label_request(json_member(job, "request")).text);
    }
    table_print(&table);
    if (id == 0)
        say(stderr, STYLE_DIM, "No jobs. Start one with: hone bench gemm --n 1024\n");
    if (json_member(reply, "next"))
        say(stderr, STYLE_DIM, "There are older ones: add --before %" PRId64 "\n", id);
}

static enum status show_job(struct cli *cli, struct error *error)
{
    int64_t id = 0;
    char path[64];
    struct reply job;
    if (!find_job(cli, cli->arguments[0], &id, error))
        return cli_status_of(error);
    text_format(path, sizeof path, "/jobs/%" PRId64, id);
    enum status status = cli_fetch(cli, &(struct call){.path = path}, &job, error);
    if (status != STATUS_OK)
        return status;
    bool watches = cli_switch(cli, "watch");
    if (!cli_switch(cli, "json"))
        results_print_heading(cli, stdout, job.json);
    if (!watches)
        results_print(cli, &job);
    if (watches)
        status =
            results_follow(cli, &job, false, error) ? results_judge(job.json, error) : STATUS_ERROR;
    else if (*reply_text(job.json, "message") && !cli_switch(cli, "json"))
        say(stdout, STYLE_PLAIN, "%s\n", reply_text(job.json, "message"));
    reply_free(&job);
    return status;
}

static enum status run_jobs(struct cli *cli, struct error *error)
{
    if (cli->argument_count > 0)
        return show_job(cli, error);
    if (cli_switch(cli, "watch")) {
        error_set(error, ERROR_MISSING, NULL, "--watch needs a job, as in: hone jobs last --watch");
        return STATUS_ERROR;
    }
    if (!json_member(cli->fields, "limit"))
        json_put_integer(cli->fields, "limit", 30);
    return cli_show(cli, &(struct call){.path = "/jobs", .query = cli->fields}, print_jobs, error);
}

static const struct flag_group jobs_flags = {
    "Flags",
    (const struct flag[]){
        {"only", FLAG_TEXT, "state", "STATE",
         "list those queued, running, done, cancelled or failed",
         .choices = "queued running done cancelled failed"},
        {"limit", FLAG_NUMBER, "limit", "N", "list at most this many [30]", NULL, 'L'},
        {"before", FLAG_NUMBER, "before", "JOB", .help = "list those older than this one"},
        {"watch", FLAG_SWITCH, .help = "follow one job to its end, and exit as bench would"},
        {0},
    },
    .is_common = false,
};

const struct command jobs_command = {
    .name = "jobs",
    .arguments = "[JOB]",
    .most = 1,
    .choices = "last",
    .summary = "list the jobs, or show one",
    .description = "Lists the jobs, newest first. Given a job's number, or \"last\", shows what it "
                   "has found. Ctrl-C ends --watch and leaves the job running.",
    .groups = {&jobs_flags, &verbose_flags, &json_flags, &daemon_flags},
    .examples = "hone jobs\n"
                "hone jobs --only running\n"
                "hone jobs last --watch",
    .run = run_jobs,
};

static void print_cancelled(const cJSON *job)
{
    const char *state = reply_text(job, "state");
    if (strcmp(state, "cancelled") == 0)
        say(stdout, STYLE_PLAIN, "Job %" PRId64 " is cancelled, after %s.\n", reply_id(job),
            label_count(reply_number(json_member(job, "progress"), "trials"), "trial").text);
    else if (job_has_ended(job))
        say(stdout, STYLE_PLAIN, "Job %" PRId64 " had ended already: %s.\n", reply_id(job), state);
    else
        say(stdout, STYLE_PLAIN, "Job %" PRId64 " is being cancelled.\n", reply_id(job));
}

static enum status run_cancel(struct cli *cli, struct error *error)
{
    int64_t ids[MAX_ARGUMENTS] = {0};
    for (size_t i = 0; i < cli->argument_count; i++)
        if (!find_job(cli, cli->arguments[i], &ids[i], error))
            return cli_status_of(error);
    for (size_t i = 0; i < cli->argument_count; i++) {
        struct reply job;
        if (!job_cancel(cli, ids[i], &job, error))
            return cli_status_of(error);
        cli_print(cli, &job, print_cancelled);
        reply_free(&job);
    }
    return STATUS_OK;
}

const struct command cancel_command = {
    .name = "cancel",
    .arguments = "JOB...",
    .least = 1,
    .most = MAX_ARGUMENTS,
    .choices = "last",
    .summary = "cancel jobs",
    .description = "The problems that a job has finished keep their winners.",
    .groups = {&json_flags, &daemon_flags},
    .examples = "hone cancel last",
    .run = run_cancel,
};

static enum status run_report(struct cli *cli, struct error *error)
{
    int64_t id = 0;
    char path[64];
    if (!find_job(cli, cli->arguments[0], &id, error))
        return cli_status_of(error);
    if (!json_member(cli->fields, "format"))
        json_put_string(cli->fields, "format", "csv");
    text_format(path, sizeof path, "/jobs/%" PRId64 "/report", id);
    return cli_download(cli, &(struct call){.path = path, .query = cli->fields}, error);
}

static const struct flag_group report_flags = {
    "Flags",
    (const struct flag[]){
        {"format", FLAG_TEXT, "format", "NAME", "csv, gbench or t4 [csv]", "csv gbench t4", 'f'},
        {"rows", FLAG_TEXT, "rows", "KIND",
         "of a csv: trials, or results for each kernel's best [trials]",
         .choices = "trials results"},
        {"partial", FLAG_SWITCH, "partial",
         .help = "write the trials that are left, if some have been removed"},
        {0},
    },
    .is_common = false,
};

const struct command report_command = {
    .name = "report",
    .arguments = "JOB",
    .least = 1,
    .most = 1,
    .choices = "last",
    .summary = "write a job's results for another tool",
    .description = "csv is for spreadsheets. gbench is Google Benchmark's JSON, which its "
                   "compare.py reads. t4 is the results format that autotuners share.",
    .groups = {&report_flags, &output_flags, &daemon_flags},
    .examples = "hone report last > trials.csv\n"
                "hone report 1 --format gbench -o before.json",
    .run = run_report,
};
