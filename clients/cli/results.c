#include "clients/cli/results.h"

#include <inttypes.h>
#include <string.h>

#include "clients/cli/failures.h"
#include "clients/cli/follow.h"
#include "clients/cli/interrupt.h"
#include "clients/cli/reply.h"
#include "clients/cli/result_rows.h"
#include "clients/cli/result_tables.h"
#include "tuner/base/json_read.h"
#include "tuner/base/json_write.h"

/* What has been printed of a job. */
struct printout {
    struct cli *cli;
    bool is_short;
    struct result_rows rows;
    cJSON
        *positions; /* The printed results' positions are its keys. Devices finish in any order. */
};

static bool is_private(const struct cli *cli)
{
    return cli->local.process.pid != 0;
}

/* The page of a private daemon is of use only during a long sweep, which is a job of bench. */
static bool has_heading(const struct cli *cli)
{
    return !is_private(cli) || cli->command == &bench_command;
}

void results_print_heading(const struct cli *cli, FILE *file, const cJSON *job)
{
    if (!has_heading(cli))
        return;
    say(file, STYLE_BOLD, "Job %" PRId64, reply_id(job));
    say(file, STYLE_PLAIN, ": %s/#/jobs/%" PRId64 "%s\n", api_url(cli->api), reply_id(job),
        is_private(cli) ? " (until this command ends)" : "");
    fflush(file);
    interrupt_if_output_closed();
}

/* Whoever gives --by wants more than the winner, and so gets the full tables. */
static struct printout begin_printout(struct cli *cli, const cJSON *job)
{
    return (struct printout){cli, .is_short =
                                      reply_number(json_member(job, "progress"), "problems") > 1 &&
                                      !cli_switch(cli, "verbose") &&
                                      !json_member(json_member(job, "request"), "by")};
}

static void print_new_results(void *context, const cJSON *job)
{
    struct printout *printout = context;
    const cJSON *results = json_member(job, "results"), *result = NULL;
    cJSON_ArrayForEach (result, results) {
        struct label position = label_value(json_member(result, "position"));
        bool is_first = !printout->positions;
        if (json_member(printout->positions, position.text))
            continue;
        if (is_first)
            printout->positions = cJSON_CreateObject();
        json_put_boolean(printout->positions, position.text, true);
        if (is_first ? has_heading(printout->cli) : !printout->is_short)
            putchar('\n');
        if (printout->is_short)
            result_rows_add(&printout->rows, job, result);
        else
            result_print_table(result);
    }
    if (printout->rows.table.cell_count > 0)
        table_print(&printout->rows.table);
    fflush(stdout);
    interrupt_if_output_closed();
}

static void print_span(const cJSON *report)
{
    const cJSON *problem = json_member(report, "problem"),
                *candidates = json_member(report, "candidates"), *candidate = NULL;
    putchar('\n');
    say(stdout, STYLE_BOLD, "%s", label_spanned(report).text);
    say(stdout, STYLE_PLAIN, ": %s, fitted to %s\n",
        label_count(cJSON_GetArraySize(candidates), "config").text,
        label_count(reply_number(report, "shapes_fitted"), "shape").text);
    cJSON_ArrayForEach (candidate, candidates)
        say(stdout, STYLE_NAME, "  %s\n", label_candidate(candidate, problem).text);
    if (!json_member(report, "worst_shape")) {
        say(stdout, STYLE_WARNING, "The budget left no time to try it on other shapes.\n");
        return;
    }
    say(stdout, STYLE_PLAIN,
        "On %s it lost %s to a tuning of the shape alone, and at worst %s, at %s.\n",
        label_count(reply_number(report, "shapes_tested"), "other shape").text,
        label_share(reply_number(report, "expected_loss")).text,
        label_share(reply_number(report, "worst_loss")).text,
        label_problem(json_member(report, "worst_shape")).text);
}

static void print_rest(struct printout *printout, const struct reply *job)
{
    if (cli_switch(printout->cli, "json")) {
        reply_print(job->text);
        return;
    }
    const cJSON *results = json_member(job->json, "results");
    const cJSON *counts = json_member(job->json, "progress");
    const char *state = reply_text(job->json, "state");
    bool is_done = strcmp(state, "done") == 0;
    print_new_results(printout, job->json);
    if (!printout->is_short)
        result_print_fits(json_member(job->json, "fits"));
    else if (json_first(results))
        result_rows_print_totals(job->json);
    const cJSON *report = NULL;
    cJSON_ArrayForEach (report, json_member(job->json, "spans"))
        print_span(report);
    failures_print(printout->cli->api, job->json);
    if (is_done && !json_first(results))
        say(stdout, STYLE_PLAIN, "No problem falls to this shard.\n");
    if (is_done)
        return;
    putchar('\n');
    say(stdout, STYLE_WARNING, "Job %" PRId64 " %s %s", reply_id(job->json),
        strcmp(state, "failed") == 0 ? "has" : "is", state);
    say(stdout, STYLE_PLAIN, ": %.0f of %s done, %s.\n", reply_number(counts, "problems_done"),
        label_count(reply_number(counts, "problems"), "problem").text,
        label_count(reply_number(counts, "trials"), "trial").text);
}

void results_print(struct cli *cli, const struct reply *job)
{
    struct printout printout = begin_printout(cli, job->json);
    print_rest(&printout, job);
    cJSON_Delete(printout.positions);
}

bool results_follow(struct cli *cli, struct reply *job, bool owned, struct error *error)
{
    struct printout printout = begin_printout(cli, job->json);
    struct job_listener listener = {print_new_results, &printout};
    bool ok = job_follow_with(cli, job, owned, cli_switch(cli, "json") ? NULL : &listener, error);
    if (ok)
        print_rest(&printout, job);
    cJSON_Delete(printout.positions);
    return ok;
}

enum status results_judge(const cJSON *job, struct error *error)
{
    const cJSON *results = json_member(job, "results"), *result = NULL;
    const char *state = reply_text(job, "state"), *message = reply_text(job, "message");
    if (strcmp(state, "done") != 0) {
        error_set(error, ERROR_UNAVAILABLE, NULL, "job %" PRId64 " %s%s%s%s", reply_id(job),
                  strcmp(state, "failed") == 0 ? "" : "was ", state, *message ? ": " : "", message);
        return STATUS_NO;
    }
    cJSON_ArrayForEach (result, results) {
        if (json_member(result, "best"))
            continue;
        error_set(error, ERROR_NOT_FOUND, NULL, "no candidate passed for %s",
                  label_subject(result).text);
        return STATUS_NO;
    }
    return STATUS_OK;
}

enum status results_tune(struct cli *cli, const cJSON *request, struct error *error)
{
    bool waits = !cJSON_IsFalse(json_member(request, "wait")), as_json = cli_switch(cli, "json");
    struct reply job;
    if (!job_submit(cli, "/bench", request, &job, error))
        return STATUS_ERROR;
    if (!as_json)
        results_print_heading(cli, waits ? stdout : stderr, job.json);
    enum status status = STATUS_OK;
    if (!waits && as_json) {
        reply_print(job.text);
    } else if (!waits) {
        printf("%" PRId64 "\n", reply_id(job.json));
    } else if (results_follow(cli, &job, true, error)) {
        status = results_judge(job.json, error);
    } else {
        status = STATUS_ERROR;
    }
    reply_free(&job);
    return status;
}
