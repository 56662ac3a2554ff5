/* hone compare: whether a new version of a function is right, and whether it is faster. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "clients/cli/follow.h"
#include "clients/cli/interrupt.h"
#include "clients/cli/reply.h"
#include "clients/cli/terminal.h"
#include "clients/cli/tune/translation.h"
#include "tuner/base/clock.h"
#include "tuner/base/json_read.h"
#include "tuner/base/json_write.h"

enum { OLD, NEW, VERSIONS };
enum { SAMPLES_OF_A_SECOND_TRY = 60 };

/* Where code lies in memory can move its time by this factor. */
static const double least_difference = 1.03;
/* Two versions whose whole interval is within this factor count as the same. */
static const double greatest_sameness = 1.10;

struct comparison {
    const char *verdict;
    enum status status;
    double speedup, low, high; /* the old time over the new */
    const cJSON *measured[VERSIONS];
    struct reply job, trials;
    const cJSON *failure; /* the trial in which the new version failed */
    char message[2 * sizeof(struct label)];
};

static bool translate(struct translation *translation, struct cli *cli, struct error *error)
{
    const cJSON *entries = json_member(cli->options, "entry"), *entry = json_first(entries);
    for (size_t i = 0; i < VERSIONS; i++) {
        if (!translation_start(translation, error) ||
            !translation_set_source(translation, cli->arguments[i], error) ||
            !translation_describe_kernel(translation, cli, cJSON_GetStringValue(entry), error))
            return false;
        entry = entry && json_next(entries, entry) ? json_next(entries, entry) : entry;
    }
    return translation_describe_op(translation, cli, error);
}

static const cJSON *find_kernel(const cJSON *list, const char *name)
{
    const cJSON *item = NULL;
    cJSON_ArrayForEach (item, list)
        if (strcmp(reply_text(item, "kernel"), name) == 0)
            return item;
    return NULL;
}

static double end_of(const cJSON *measured, int end)
{
    return cJSON_GetNumberValue(cJSON_GetArrayItem(json_member(measured, "ci_vs_best"), end));
}

/* One of the two is the best, so its ratio to the best is exactly 1. */
static void judge_times(struct comparison *c, const struct cli *cli)
{
    const cJSON *old = c->measured[OLD], *new = c->measured[NEW];
    bool has_won = reply_number(new, "time_vs_best") == 1;
    c->speedup = reply_number(old, "time_vs_best") / reply_number(new, "time_vs_best");
    c->low = has_won ? end_of(old, 0) : 1 / end_of(new, 1);
    c->high = has_won ? end_of(old, 1) : 1 / end_of(new, 0);
    if (isnan(c->speedup))
        c->speedup = reply_number(old, "time_us") / reply_number(new, "time_us");
    bool is_faster = c->low > least_difference, is_slower = c->high < 1 / least_difference;
    bool is_same = c->low > 1 / greatest_sameness && c->high < greatest_sameness;
    c->verdict = is_faster ? "faster" : is_slower ? "slower" : is_same ? "same" : "too_noisy";
    c->status = is_slower ? STATUS_NO : is_faster || is_same ? STATUS_OK : STATUS_NOISY;
    text_format(c->message, sizeof c->message,
                "%s is right, and runs at %s the speed of %s (95%%: %.3g to %.3g), %s against %s",
                cli->arguments[NEW], label_ratio(c->speedup).text, cli->arguments[OLD], c->low,
                c->high, label_time(reply_number(new, "time_us")).text,
                label_time(reply_number(old, "time_us")).text);
}

static bool judge(struct comparison *c, const struct translation *translation, struct cli *cli,
                  struct error *error)
{
    const cJSON *result = json_first(json_member(c->job.json, "results"));
    char path[64];
    text_format(path, sizeof path, "/jobs/%" PRId64 "/trials", reply_id(c->job.json));
    if (strcmp(reply_text(c->job.json, "state"), "done") != 0)
        return fail(error, ERROR_INVALID, NULL, "the job was not done: %s",
                    reply_text(c->job.json, "message"));
    if (!api_call(cli->api, &(struct call){.path = path}, &c->trials, error))
        return false;
    for (size_t i = 0; i < VERSIONS; i++) {
        const char *name = translation->kernels[i].name;
        const cJSON *trial = find_kernel(json_member(c->trials.json, "trials"), name);
        const char *status = reply_text(trial, "status");
        if ((c->measured[i] = find_kernel(json_member(result, "kernels"), name)))
            continue;
        if (i == OLD || !text_is_among(status, (const char *const[]){"wrong", "crash", "timeout",
                                                                     "launch_error", NULL}))
            return fail(error, ERROR_INVALID, NULL, "%s could not be timed: %s", cli->arguments[i],
                        reply_text(*reply_text(trial, "message") ? trial : result, "message"));
        c->verdict = "wrong";
        c->status = STATUS_NO;
        c->failure = trial;
        text_format(c->message, sizeof c->message, "%s: %s", cli->arguments[i],
                    reply_text(trial, "message"));
        return true;
    }
    judge_times(c, cli);
    return true;
}

static bool race(struct comparison *c, const struct translation *translation, struct cli *cli,
                 struct error *error)
{
    reply_free(&c->job);
    reply_free(&c->trials);
    *c = (struct comparison){.speedup = NAN, .low = NAN, .high = NAN};
    return job_submit(cli, "/bench", cli->fields, &c->job, error) &&
           job_follow(cli, &c->job, true, error) && judge(c, translation, cli, error);
}

/* The op has a name of its own for each run, so that comparisons may run side by side. */
static bool compare(struct comparison *c, struct translation *translation, struct cli *cli,
                    struct error *error)
{
    char identity[64];
    text_format(identity, sizeof identity, "%d %a", getpid(), clock_monotonic_s());
    if (!translate(translation, cli, error) ||
        !translation_send_op(translation, cli, identity, error))
        return false;
    for (size_t i = 0; i < VERSIONS; i++)
        if (!translation_send_kernel(translation, cli, i, i == OLD ? TRUSTED_SUFFIX : "_new",
                                     error))
            return fail_at(error, "%s", cli->arguments[i]);
    json_put_boolean(cli->fields, "store", false);
    if (!race(c, translation, cli, error))
        return false;
    if (c->status != STATUS_NOISY || json_member(cli->fields, "samples"))
        return true;
    json_put_integer(cli->fields, "samples", SAMPLES_OF_A_SECOND_TRY);
    return race(c, translation, cli, error);
}

static void remove_upload(struct cli *cli, const struct upload_body *upload)
{
    char path[2 * NAME_SIZE];
    text_format(path, sizeof path, "/%s/%s", upload->is_op ? "ops" : "kernels", upload->name);
    struct call call = {"DELETE", path, .needs_token = true, .interrupts_borne = 1};
    api_call(cli->api, &call, NULL, &(struct error){0});
}

static bool print_json(const struct comparison *c, struct error *error)
{
    static const char *const figures[] = {"time_us", "ci_us", "gflops", "gbytes_per_s", "roofline"};
    cJSON *json = cJSON_CreateObject();
    json_put_string(json, "verdict", c->verdict);
    json_put_real(json, "speedup", c->speedup);
    cJSON *interval =
        json_put(json, "ci", isnan(c->low) ? cJSON_CreateNull() : cJSON_CreateArray());
    if (!isnan(c->low)) {
        json_put_real(interval, NULL, c->low);
        json_put_real(interval, NULL, c->high);
    }
    json_put_string(json, "message", c->message);
    json_put_string(json, "failure", reply_text(c->failure, "status"));
    for (size_t i = 0; i < VERSIONS; i++) {
        cJSON *own = json_put(json, i == OLD ? "old" : "new",
                              c->measured[i] ? cJSON_CreateObject() : cJSON_CreateNull());
        for (size_t j = 0; c->measured[i] && j < LENGTH(figures); j++)
            json_put(own, figures[j],
                     cJSON_Duplicate(cJSON_GetObjectItemCaseSensitive(c->measured[i], figures[j]),
                                     true));
    }
    char *text = json_print(json, error);
    if (text)
        reply_print(text);
    free(text);
    return text != NULL;
}

static enum status run_compare(struct cli *cli, struct error *error)
{
    struct translation translation = {0};
    struct comparison c = {.speedup = NAN, .low = NAN, .high = NAN};
    bool ok = compare(&c, &translation, cli, error);
    for (size_t i = VERSIONS; translation.loaded_op.json && i-- > 0;)
        remove_upload(cli, &translation.kernels[i]);
    if (translation.loaded_op.json)
        remove_upload(cli, &translation.op);
    if (!ok) {
        c.verdict = "could_not_run";
        c.status = STATUS_ERROR;
        text_copy(c.message, sizeof c.message, error->message);
    }
    if (cli_switch(cli, "json") && interrupt_level() == 0) {
        c.status = print_json(&c, error) ? c.status : STATUS_ERROR;
        cJSON_DeleteItemFromObjectCaseSensitive(cli->options,
                                                "json"); /* Nothing is to follow it. */
    } else if (ok) {
        say(stdout, c.status == STATUS_OK ? STYLE_GOOD : STYLE_WARNING, "%s",
            c.status == STATUS_NOISY ? "too noisy" : c.verdict);
        say(stdout, STYLE_PLAIN, ": %s\n", c.message);
    }
    reply_free(&c.job);
    reply_free(&c.trials);
    translation_free(&translation);
    return c.status;
}

static const struct flag_group timing_flags = {
    "Timing",
    (const struct flag[]){
        {"budget", FLAG_SECONDS, "budget_s", "TIME", .help = "at most: 3, 500ms, 2m [20 seconds]"},
        {"timeout", FLAG_SECONDS, "timeout_s", "TIME", .help = "for one call [30 seconds]"},
        {"samples", FLAG_NUMBER, "samples", "N", .help = "of each version [adaptive]"},
        {"seed", FLAG_NUMBER, "seed", "N", .help = "of the inputs [random]"},
        {0},
    },
    .is_common = false,
};

const struct command compare_command = {
    .name = "compare",
    .arguments = "OLD NEW",
    .least = VERSIONS,
    .most = VERSIONS,
    .choices = CHOOSE_FILE,
    .summary = "say whether a new version of a function is right, and faster",
    .description =
        "Checks the function in NEW against the one in OLD, as a winner is checked, and then times "
        "them in turns. If their names differ, give --entry twice. Nothing is stored.\n"
        "It exits with 0 if the new one is faster or the same, 1 if it is slower or wrong, 2 if "
        "they could not be compared, and 3 if the machine was too noisy to say.",
    .groups = {&function_flags, &launch_flags, &condition_flags, &timing_flags, &json_flags,
               &daemon_flags},
    .examples = "hone compare old.c new.c --call 'void f(int n, float x[n])' --set n=4096",
    .run = run_compare,
};
