#include "clients/cli/results.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "clients/cli/failures.h"
#include "clients/cli/follow.h"
#include "clients/cli/reply.h"
#include "clients/cli/table.h"
#include "tuner/base/json_read.h"
#include "tuner/base/text.h"

/* With more flops than this for each byte, the bandwidth says nothing. */
static const double most_flops_per_byte = 2;

void results_print_heading(const struct cli *cli, FILE *file, const cJSON *job)
{
    say(file, STYLE_BOLD, "Job %" PRId64, reply_id(job));
    say(file, STYLE_PLAIN, ": %s/#/jobs/%" PRId64 "\n", api_url(cli->api), reply_id(job));
    fflush(file);
}

static bool is_same_candidate(const cJSON *a, const cJSON *b)
{
    return a && b && strcmp(reply_text(a, "kernel"), reply_text(b, "kernel")) == 0 &&
           cJSON_Compare(json_member(a, "config"), json_member(b, "config"), true);
}

static double fastest_library_us(const cJSON *kernels)
{
    double time_us = NAN;
    const cJSON *measured = NULL;
    cJSON_ArrayForEach (measured, kernels)
        if (reply_is(measured, "library"))
            time_us = fmin(time_us, reply_number(measured, "time_us"));
    return time_us;
}

static void add_measured(struct table *table, const cJSON *result, const cJSON *measured)
{
    bool wins = is_same_candidate(measured, json_member(result, "best"));
    double time_us = reply_number(measured, "time_us"), gflops = reply_number(measured, "gflops");
    double gbytes_per_s = reply_number(measured, "gbytes_per_s");
    double library_us = fastest_library_us(json_member(result, "kernels"));
    char name[256];
    text_format(name, sizeof name, "%c %s", wins ? '*' : ' ', reply_text(measured, "kernel"));
    const cJSON *by = json_member(result, "by"), *knob = NULL;
    cJSON_ArrayForEach (knob, by) {
        struct label key = label_value(knob);
        const cJSON *value = json_member(json_member(measured, "config"), key.text);
        if (value)
            text_append(name, sizeof name, " %s=%s", key.text, label_value(value).text);
    }
    enum style style = wins ? STYLE_GOOD : STYLE_PLAIN;
    table_cell(table, style, "%s", name);
    table_cell(table, style, "%s", label_time(time_us).text);
    table_cell(table, STYLE_DIM, "%s", label_interval(measured).text);
    table_cell(table, style, "%s", label_rate(gflops).text);
    table_cell(table, style, "%s",
               gflops > most_flops_per_byte * gbytes_per_s ? "" : label_rate(gbytes_per_s).text);
    table_cell(table, STYLE_PLAIN, "%s", label_share(reply_number(measured, "roofline")).text);
    table_cell(table, STYLE_PLAIN, "%s",
               label_ratio(reply_number(measured, "speedup_vs_default")).text);
    table_cell(table, STYLE_PLAIN, "%s", label_ratio(library_us / time_us).text);
    table_cell(table, STYLE_DIM, "%s", label_value(json_member(measured, "config")).text);
}

static void print_counts(const cJSON *result)
{
    const cJSON *counts = json_member(result, "counts"), *count = NULL;
    double trials = 0;
    cJSON_ArrayForEach (count, counts)
        trials += count->valuedouble;
    say(stdout, STYLE_DIM, "  %s in %.1f s", label_count(trials, "trial").text,
        reply_number(result, "elapsed_s"));
    cJSON_ArrayForEach (count, counts)
        if (count->string && strcmp(count->string, "ok") != 0)
            say(stdout, STYLE_DIM, ", %.0f %s", count->valuedouble, count->string);
    putchar('\n');
}

static void print_note(enum style style, const char *title, const char *text)
{
    if (!*text)
        return;
    say(stdout, style, "  %s: ", title);
    say_wrapped(stdout, STYLE_PLAIN, text, strlen(title) + 4, terminal_columns(stdout));
}

static void print_result(const cJSON *result, bool was_cut_short)
{
    static const struct column columns[] = {{"  KERNEL", false},
                                            {"TIME", true},
                                            {"95% INTERVAL", true},
                                            {"GFLOP/s", true},
                                            {"GB/s", true},
                                            {"ROOFLINE|ROOF", true},
                                            {"VS DEFAULT|VS DEF", true},
                                            {"VS LIBRARY|VS LIB", true},
                                            {"CONFIG", false}};
    struct table table = {.columns = columns, .column_count = LENGTH(columns)};
    const cJSON *kernels = json_member(result, "kernels"), *best = json_member(result, "best");
    const cJSON *measured = NULL;
    bool lists_best = !best;
    cJSON_ArrayForEach (measured, kernels)
        lists_best |= is_same_candidate(measured, best);
    if (!lists_best)
        add_measured(&table, result, best);
    cJSON_ArrayForEach (measured, kernels)
        add_measured(&table, result, measured);
    say(stdout, STYLE_BOLD, "\n%s", label_subject(result).text);
    putchar('\n');
    table_print(&table);
    print_counts(result);
    print_note(STYLE_BAD, "No winner", reply_text(result, "message"));
    print_note(STYLE_WARNING, "Noisy",
               was_cut_short && reply_number(best, "samples") == 0
                   ? "the job ended before the play-off, so these are the search's first timings"
                   : reply_text(result, "noisy_reason"));
}

static void print_fits(const cJSON *fits)
{
    static const struct column columns[] = {{"  KERNEL", false}, {"DTYPE", false},
                                            {"DEVICE", false},   {"BIG O", false},
                                            {"EXPONENT", true},  {"RMS ERROR", true}};
    struct table table = {.columns = columns, .column_count = LENGTH(columns)};
    const cJSON *fit = NULL;
    cJSON_ArrayForEach (fit, fits) {
        const cJSON *by = json_member(fit, "by");
        table_cell(&table, STYLE_PLAIN, "  %s%s%s", reply_text(fit, "kernel"), by ? " " : "",
                   label_value(by).text);
        table_cell(&table, STYLE_PLAIN, "%s", reply_text(fit, "dtype"));
        table_cell(&table, STYLE_PLAIN, "%s", reply_text(fit, "device"));
        table_cell(&table, STYLE_PLAIN, "%s", reply_text(fit, "big_o"));
        table_cell(&table, STYLE_PLAIN, "%.2f", reply_number(fit, "exponent"));
        table_cell(&table, STYLE_PLAIN, "%s", label_share(reply_number(fit, "rms")).text);
    }
    if (table.cell_count > 0) {
        say(stdout, STYLE_BOLD, "\nTime against size");
        putchar('\n');
    }
    table_print(&table);
}

void results_print(struct cli *cli, const struct reply *job)
{
    if (cli_switch(cli, "json")) {
        reply_print(job->text);
        return;
    }
    const cJSON *results = json_member(job->json, "results"), *result = NULL;
    const cJSON *counts = json_member(job->json, "progress");
    const char *state = reply_text(job->json, "state");
    bool is_done = strcmp(state, "done") == 0;
    cJSON_ArrayForEach (result, results)
        print_result(result, !is_done);
    print_fits(json_member(job->json, "fits"));
    failures_print(cli->api, job->json);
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
    } else if (job_follow(cli, &job, true, error)) {
        results_print(cli, &job);
        status = results_judge(job.json, error);
    } else {
        status = STATUS_ERROR;
    }
    reply_free(&job);
    return status;
}
