#include "clients/cli/check_report.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "clients/cli/reply.h"
#include "clients/cli/table.h"
#include "tuner/base/json_read.h"
#include "tuner/base/json_write.h"
#include "tuner/base/text.h"

static const struct {
    const char *name, *words;
    enum style style;
} verdicts[] = {
    [VERDICT_HOLDS] = {"holds", "holds", STYLE_GOOD},
    [VERDICT_NOISY] = {"too_noisy", "too noisy", STYLE_WARNING},
    [VERDICT_CANNOT_RUN] = {"cannot_run", "cannot run", STYLE_BAD},
    [VERDICT_SLOWER] = {"slower", "slower", STYLE_BAD},
    [VERDICT_WRONG] = {"wrong", "wrong", STYLE_BAD},
};

enum check_verdict check_report_worst(const struct baseline *baseline)
{
    enum check_verdict worst = VERDICT_HOLDS;
    for (size_t i = 0; i < baseline->count; i++)
        worst = baseline->winners[i].verdict > worst ? baseline->winners[i].verdict : worst;
    return worst;
}

/* NULL if it has no time now. */
static const struct look *look_of(const struct checked_winner *winner)
{
    bool was_timed = winner->verdict != VERDICT_WRONG && winner->verdict != VERDICT_CANNOT_RUN;
    return was_timed ? evidence_typical(&winner->evidence) : NULL;
}

static cJSON *timing_to_json(const struct timing *timing)
{
    const double ends_us[] = {timing->low_us, timing->high_us};
    cJSON *object = cJSON_CreateObject();
    json_put(object, "time_us", cJSON_CreateNumber(timing->median_us));
    json_put(object, "ci_us", cJSON_CreateDoubleArray(ends_us, 2));
    json_put_boolean(object, "noisy", timing->noisy);
    return object;
}

static cJSON *winner_to_json(const struct checked_winner *winner)
{
    static const char *const copied[] = {"cache", "max_threads", "transfers", "kernel", "config"};
    const struct look *look = look_of(winner);
    cJSON *object = cJSON_CreateObject();
    json_put_integer(object, "line", (int64_t)winner->line);
    json_put(object, "problem", checked_problem(winner));
    json_put_string(object, "device", winner->device);
    for (size_t i = 0; i < LENGTH(copied); i++)
        if (json_member(winner->json, copied[i]))
            json_put(object, copied[i],
                     cJSON_Duplicate(json_member(winner->json, copied[i]), true));
    json_put_string(object, "verdict", verdicts[winner->verdict].name);
    json_put_string(object, "message", winner->note);
    json_put_string(object, "changed", winner->changed);
    json_put(object, "old", timing_to_json(&winner->evidence.baseline));
    json_put(object, "new", look ? timing_to_json(&look->timing) : cJSON_CreateNull());
    json_put_real(object, "ratio", look ? evidence_ratio(&winner->evidence) : (double)NAN);
    json_put_string(object, "control", reply_text(winner->control, "kernel"));
    json_put_real(object, "control_ratio", look ? look->drift : (double)NAN);
    json_put_integer(object, "looks", (int64_t)winner->evidence.count);
    return object;
}

bool check_report_json(const struct baseline *baseline, double tolerance, struct error *error)
{
    cJSON *object = cJSON_CreateObject();
    json_put_string(object, "verdict", verdicts[check_report_worst(baseline)].name);
    json_put_real(object, "tolerance", tolerance);
    json_put_integer(object, "passed_over", (int64_t)baseline->passed_over);
    cJSON *list = json_put_list(object, "winners");
    for (size_t i = 0; i < baseline->count; i++)
        json_put(list, NULL, winner_to_json(&baseline->winners[i]));
    char *text = json_print(object, error);
    bool ok = text != NULL;
    if (ok)
        reply_print(text);
    free(text);
    return ok;
}

static struct label label_winner(const struct checked_winner *winner)
{
    cJSON *json = winner_to_json(winner);
    struct label label = label_subject(json);
    cJSON_Delete(json);
    return label;
}

/* `timing` may be NULL. */
static void put_timing(struct table *table, const struct timing *timing)
{
    cJSON *json = timing ? timing_to_json(timing) : NULL;
    table_cell(table, STYLE_PLAIN, "%s", label_time(reply_number(json, "time_us")).text);
    table_cell(table, STYLE_DIM, "%s", label_interval(json).text);
    cJSON_Delete(json);
}

static void put_change(struct table *table, enum style style, double ratio)
{
    char text[32] = "";
    if (!isnan(ratio))
        text_format(text, sizeof text, "%+.1f%%", 100 * (ratio - 1));
    table_cell(table, style, "%s", text);
}

static void put_row(struct table *table, const struct checked_winner *winner)
{
    const struct look *look = look_of(winner);
    table_cell(table, STYLE_PLAIN, "%s", label_winner(winner).text);
    table_cell(table, STYLE_NAME, "%s", reply_text(winner->json, "kernel"));
    put_timing(table, &winner->evidence.baseline);
    put_timing(table, look ? &look->timing : NULL);
    put_change(table, STYLE_BOLD, look ? evidence_ratio(&winner->evidence) : (double)NAN);
    put_change(table, STYLE_DIM, look ? look->drift : (double)NAN);
    table_cell(table, STYLE_PLAIN, "%s", winner->changed && look ? winner->changed : "");
    table_cell(table, verdicts[winner->verdict].style, "%s", verdicts[winner->verdict].words);
}

static void print_summary(const struct baseline *baseline, double tolerance)
{
    size_t counts[LENGTH(verdicts)] = {0};
    for (size_t i = 0; i < baseline->count; i++)
        counts[baseline->winners[i].verdict]++;
    say(stdout, STYLE_PLAIN, "\n%zu of %s within %g%%", counts[VERDICT_HOLDS],
        label_count((double)baseline->count, "winner").text, 100 * tolerance);
    for (enum check_verdict each = VERDICT_WRONG; each > VERDICT_HOLDS; each--)
        if (counts[each])
            say(stdout, verdicts[each].style, ", %zu %s", counts[each], verdicts[each].words);
    if (baseline->passed_over)
        say(stdout, STYLE_PLAIN, "; %zu of other devices passed over", baseline->passed_over);
    putchar('\n');
}

void check_report_table(const struct baseline *baseline, double tolerance)
{
    static const struct column columns[] = {
        {"PROBLEM", false}, {"KERNEL", false},      {"OLD", true},    {"95% INTERVAL", true},
        {"NEW", true},      {"95% INTERVAL", true}, {"CHANGE", true}, {"CONTROL", true},
        {"CHANGED", false}, {"VERDICT", false}};
    struct table table = {.columns = columns, .column_count = LENGTH(columns)};
    for (size_t i = 0; i < baseline->count; i++)
        put_row(&table, &baseline->winners[i]);
    table_print(&table);
    for (const struct checked_winner *each = baseline->winners;
         each < baseline->winners + baseline->count; each++) {
        if (!each->note)
            continue;
        say(stdout, STYLE_BOLD, "\nline %zu, %s:\n", each->line, label_winner(each).text);
        say(stdout, STYLE_PLAIN, "  ");
        say_wrapped(stdout, STYLE_PLAIN, each->note, 2, terminal_columns(stdout));
    }
    print_summary(baseline, tolerance);
}
