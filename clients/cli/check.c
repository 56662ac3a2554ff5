/* hone check: times a baseline's winners again. */
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "clients/cli/check_report.h"
#include "clients/cli/cli.h"
#include "clients/cli/interrupt.h"
#include "clients/cli/reply.h"
#include "clients/cli/terminal.h"
#include "tuner/base/clock.h"
#include "tuner/base/json_read.h"
#include "tuner/base/json_write.h"
#include "tuner/base/text.h"

static const double usual_tolerance = 0.1, usual_patience_s = 10, longest_patience_s = 86400;

/* A look is one re-timing of a winner. It is short, so that it sees the machine in one state, but
 * has enough samples for an interval. */
static const double look_us = 2e5, fewest_samples = 6, most_samples = 20;
/* Even a call that has become this much slower is timed, and not taken for a hang. */
static const double worst_slowdown = 50, least_timeout_s = 10;

/* The percent sign is required, as 0.1 could mean a tenth or a thousandth. */
static bool read_tolerance(const char *text, double *tolerance, struct error *error)
{
    char *end = NULL;
    double number = text ? strtod(text, &end) : 0;
    if (!text)
        return true;
    *tolerance = number / 100;
    return (end != text && strcmp(end + (*end == ' '), "%") == 0 && number >= 0 && number <= 1e4) ||
           fail(error, ERROR_INVALID, NULL,
                "--tolerance must be a percentage with its sign, such as 10%%, not \"%.64s\"",
                text);
}

/* The flag's parser gives seconds as JSON text. */
static bool read_patience(const cJSON *flag, double *patience_s, struct error *error)
{
    cJSON *seconds = flag ? cJSON_Parse(flag->valuestring) : NULL;
    bool ok = json_real(seconds, "--patience", 0, longest_patience_s, patience_s, error);
    cJSON_Delete(seconds);
    return ok;
}

static void put_config(cJSON *configs, const cJSON *entry)
{
    if (entry)
        json_put(configs, reply_text(entry, "kernel"),
                 cJSON_Duplicate(json_member(entry, "config"), true));
}

static cJSON *request_for(const struct checked_winner *winner)
{
    static const char *const conditions[] = {"cache", "max_threads", "transfers"};
    double time_us = winner->evidence.baseline.median_us;
    cJSON *request = checked_problem(winner);
    json_put_string(request, "device", winner->device);
    for (size_t i = 0; i < LENGTH(conditions); i++) {
        const cJSON *value = json_member(winner->json, conditions[i]);
        if (value && cJSON_GetNumberValue(value) != 0) /* a GPU's max_threads is 0 */
            json_put(request, conditions[i], cJSON_Duplicate(value, true));
    }
    cJSON *configs = json_put_object(request, "configs");
    put_config(configs, winner->json);
    put_config(configs, winner->control);
    json_put_boolean(request, "store", false);
    json_put_integer(request, "samples",
                     (int64_t)fmax(fewest_samples, fmin(most_samples, look_us / time_us)));
    json_put_real(request, "timeout_s", least_timeout_s + worst_slowdown * time_us * 1e-6);
    return request;
}

/* Finds the item of a list that is about the entry's kernel. The list and the entry may be NULL. */
static const cJSON *item_for(const cJSON *list, const cJSON *entry)
{
    const cJSON *item = entry ? json_first(list) : NULL;
    while (item && strcmp(reply_text(item, "kernel"), reply_text(entry, "kernel")) != 0)
        item = item->next;
    return item;
}

static bool settle_failure(struct api *api, struct checked_winner *winner, const cJSON *job,
                           struct error *error)
{
    char path[64], note[2048];
    struct reply reply;
    text_format(path, sizeof path, "/jobs/%.0f/trials", reply_number(job, "id"));
    if (!api_call(api, &(struct call){.path = path}, &reply, error))
        return false;
    const cJSON *trial = item_for(json_member(reply.json, "trials"), winner->json);
    const char *status = reply_text(trial, "status");
    bool is_wrong = strcmp(status, "wrong") == 0 || strcmp(status, "crash") == 0 ||
                    strcmp(status, "timeout") == 0;
    if (*reply_text(trial, "message"))
        text_format(note, sizeof note, "%s: %s", status, reply_text(trial, "message"));
    else
        text_format(note, sizeof note, "job %.0f is %s, with no time for it. %s",
                    reply_number(job, "id"), reply_text(job, "state"), reply_text(job, "message"));
    checked_settle(winner, is_wrong ? VERDICT_WRONG : VERDICT_CANNOT_RUN, note);
    reply_free(&reply);
    return true;
}

static bool take_result(struct api *api, struct checked_winner *winner, const cJSON *job,
                        struct error *error)
{
    const cJSON *result = json_first(json_member(job, "results"));
    const cJSON *measured = item_for(json_member(result, "kernels"), winner->json);
    const cJSON *control = item_for(json_member(result, "kernels"), winner->control);
    if (!winner->problem)
        winner->problem = cJSON_Duplicate(json_member(result, "problem"), true);
    if (!measured || strcmp(reply_text(job, "state"), "done") != 0)
        return settle_failure(api, winner, job, error);
    struct look *look = &winner->evidence.looks[winner->evidence.count++];
    *look = look_from(winner, measured, control);
    look->timing.noisy = reply_is(result, "noisy");
    if (evidence_holds(&winner->evidence))
        checked_settle(winner, VERDICT_HOLDS, NULL);
    return true;
}

/* If the daemon refuses one winner's request, as when its kernel is gone, that is the winner's
 * verdict and not an error. */
static bool take_look(struct api *api, struct checked_winner *winner, struct error *error)
{
    struct call call = {.method = "POST", .path = "/bench", .patience_s = INFINITY};
    struct reply reply;
    cJSON *request = request_for(winner);
    bool ok = api_send(api, &call, request, &reply, error);
    cJSON_Delete(request);
    if (!ok && api_refusal(api) && *error->field) {
        checked_settle(winner, VERDICT_CANNOT_RUN, error->message);
        *error = (struct error){0};
        return true;
    }
    ok = ok && take_result(api, winner, reply.json, error);
    reply_free(&reply);
    return ok;
}

static void show_progress(const struct baseline *baseline, size_t pass, size_t index)
{
    size_t settled = 0;
    for (size_t i = 0; i < baseline->count; i++)
        settled += baseline->winners[i].verdict != VERDICT_OPEN;
    fprintf(stderr, "\rlook %zu at line %zu; %zu of %zu settled\033[K", pass + 1,
            baseline->winners[index].line, settled, baseline->count);
}

static bool pause_until(double at_s, struct error *error)
{
    double left_s = fmax(0, at_s - clock_monotonic_s());
    if (interrupt_level() == 0)
        nanosleep(&(struct timespec){(time_t)left_s, (long)(fmod(left_s, 1) * 1e9)}, NULL);
    return interrupt_level() == 0 || fail(error, ERROR_UNAVAILABLE, NULL, "interrupted");
}

/* Makes passes over the winners that have no verdict yet, so that each one's looks lie far apart in
 * time. The patience counts from the end of the first pass, which has to compile. */
static bool take_looks(struct api *api, const struct baseline *baseline, double patience_s,
                       struct error *error)
{
    bool shows_progress = terminal_columns(stderr) > 0, ok = true, any_open = true;
    double next_at_s = 0, end_at_s = INFINITY;
    for (size_t pass = 0; ok && any_open && pass < MOST_LOOKS; pass++) {
        if (pass >= FEWEST_LOOKS && clock_monotonic_s() > end_at_s)
            break;
        ok = pause_until(next_at_s, error);
        next_at_s = clock_monotonic_s() + patience_s / (MOST_LOOKS - 1);
        any_open = false;
        for (size_t i = 0; ok && i < baseline->count; i++) {
            struct checked_winner *winner = &baseline->winners[i];
            if (winner->verdict != VERDICT_OPEN)
                continue;
            if (shows_progress)
                show_progress(baseline, pass, i);
            ok = take_look(api, winner, error);
            any_open |= winner->verdict == VERDICT_OPEN;
        }
        end_at_s = fmin(end_at_s, clock_monotonic_s() + patience_s);
    }
    if (shows_progress)
        fputs("\r\033[K", stderr);
    return ok;
}

/* Estimates how much slower the device itself is, from unchanged winners that have not held. */
static double drift_on(const struct baseline *baseline, const char *device)
{
    double drift = 1;
    for (const struct checked_winner *each = baseline->winners;
         each < baseline->winners + baseline->count; each++)
        if (each->verdict == VERDICT_NOISY && !each->changed && strcmp(each->device, device) == 0)
            drift = fmax(drift, evidence_ratio(&each->evidence));
    return drift;
}

/* Gives a verdict to each winner that has none. Unchanged winners go first, as they are evidence
 * about the others. */
static void settle_the_rest(const struct baseline *baseline)
{
    for (int changed = 0; changed <= 1; changed++) {
        for (size_t i = 0; i < baseline->count; i++) {
            struct checked_winner *winner = &baseline->winners[i];
            if (winner->verdict != VERDICT_OPEN || (winner->changed != NULL) != changed)
                continue;
            const char *doubt =
                evidence_doubt(&winner->evidence, drift_on(baseline, winner->device));
            checked_settle(winner, doubt ? VERDICT_NOISY : VERDICT_SLOWER, doubt);
        }
    }
}

static enum status run_check(struct cli *cli, struct error *error)
{
    static const enum status statuses[] = {[VERDICT_HOLDS] = STATUS_OK,
                                           [VERDICT_NOISY] = STATUS_NOISY,
                                           [VERDICT_CANNOT_RUN] = STATUS_ERROR,
                                           [VERDICT_SLOWER] = STATUS_NO,
                                           [VERDICT_WRONG] = STATUS_NO};
    double tolerance = usual_tolerance, patience_s = usual_patience_s;
    struct baseline *baseline = &(struct baseline){0};
    struct reply provenance = {0};
    bool ok = read_tolerance(cli_option(cli, "tolerance"), &tolerance, error) &&
              read_patience(json_member(cli->options, "patience"), &patience_s, error) &&
              baseline_read(baseline, cli->arguments[0], error) && cli_connect(cli, error) &&
              api_call(cli->api, &(struct call){.path = "/provenance"}, &provenance, error) &&
              baseline_match(baseline, provenance.json, error);
    for (size_t i = 0; i < baseline->count; i++)
        baseline->winners[i].evidence.tolerance = tolerance;
    ok = ok && take_looks(cli->api, baseline, patience_s, error);
    if (ok)
        settle_the_rest(baseline);
    if (ok && cli_switch(cli, "json"))
        ok = check_report_json(baseline, tolerance, error);
    else if (ok)
        check_report_table(baseline, tolerance);
    enum status status = ok ? statuses[check_report_worst(baseline)] : STATUS_ERROR;
    baseline_free(baseline);
    reply_free(&provenance);
    return status;
}

static const struct flag_group check_flags = {
    "Check",
    (const struct flag[]){
        {"tolerance", FLAG_TEXT, NULL, "PERCENT", .help = "how much slower still holds [10%]"},
        {"patience", FLAG_SECONDS, NULL, "TIME",
         .help = "how long to go on timing a winner that looks slower [10 seconds]"},
        {0},
    },
    .is_common = false,
};

const struct command check_command = {
    .name = "check",
    .arguments = "FILE",
    .least = 1,
    .most = 1,
    .choices = CHOOSE_FILE,
    .summary = "see whether exported winners are still correct, and as fast",
    .description = "It verifies and times the very configs in a file from `hone export`, and "
                   "changes no stored winner. Use it after a change of source, compiler or driver. "
                   "The FILE - is standard input.\n"
                   "The exit status is 0 if all hold, 1 if one is slower or wrong, 2 if one cannot "
                   "be run, and 3 if the machine is too noisy to say.",
    .groups = {&check_flags, &json_flags, &daemon_flags},
    .examples = "hone check baseline.jsonl --tolerance 10%\n"
                "hone check baseline.jsonl --local --load my-kernels",
    .run = run_check,
};
