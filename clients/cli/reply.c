#include "clients/cli/reply.h"

#include <math.h>
#include <string.h>
#include <time.h>

#include "tuner/base/json_read.h"
#include "tuner/base/text.h"

#define ADD(label, ...) text_append((label).text, sizeof(label).text, __VA_ARGS__)

/* With fewer samples, the daemon gives their range and no 95% interval. */
enum { FEWEST_SAMPLES = 6 };

const char *reply_text(const cJSON *object, const char *key)
{
    const char *text = cJSON_GetStringValue(json_member(object, key));
    return text ? text : "";
}

double reply_number(const cJSON *object, const char *key)
{
    return cJSON_GetNumberValue(json_member(object, key));
}

int64_t reply_id(const cJSON *object)
{
    double id = reply_number(object, "id");
    return id > 0 && id <= (double)JSON_MAX_INTEGER ? (int64_t)id : 0;
}

bool reply_is(const cJSON *object, const char *key)
{
    return cJSON_IsTrue(json_member(object, key));
}

void reply_print(const char *text)
{
    size_t length = strlen(text);
    printf("%s%s", text, length > 0 && text[length - 1] == '\n' ? "" : "\n");
}

/* Among other values, a text needs quotes if it is empty or has a separator in it. */
static const char *quote_for(const cJSON *item)
{
    const char *text = cJSON_GetStringValue(item);
    if (!text || (*text && !strpbrk(text, " ,")))
        return "";
    return strchr(text, '"') ? "'" : "\"";
}

static void add_value(struct label *label, const cJSON *value)
{
    if (cJSON_IsString(value) || cJSON_IsRaw(value))
        ADD(*label, "%s", value->valuestring);
    else if (cJSON_IsNumber(value))
        ADD(*label, "%.*g", fabs(value->valuedouble) < 1e15 ? 15 : 17, value->valuedouble);
    else if (cJSON_IsBool(value))
        ADD(*label, "%s", cJSON_IsTrue(value) ? "true" : "false");
    const cJSON *item = NULL;
    cJSON_ArrayForEach (item, value) {
        if (item != value->child)
            ADD(*label, "%c", cJSON_IsArray(value) ? ',' : ' ');
        if (cJSON_IsObject(value))
            ADD(*label, "%s=", item->string);
        bool is_nested = cJSON_IsObject(item);
        ADD(*label, "%s", is_nested ? "(" : quote_for(item));
        add_value(label, item);
        ADD(*label, "%s", is_nested ? ")" : quote_for(item));
    }
}

struct label label_value(const cJSON *value)
{
    struct label label = {""};
    add_value(&label, value);
    return label;
}

struct label label_problem(const cJSON *problem)
{
    struct label label = {""};
    const cJSON *member = NULL;
    cJSON_ArrayForEach (member, problem) {
        const char *key = member->string ? member->string : "";
        ADD(label, "%s", member == problem->child ? "" : " ");
        if (strcmp(key, "op") != 0 && strcmp(key, "dtype") != 0)
            ADD(label, "%s=", key);
        ADD(label, cJSON_IsObject(member) ? "(%s)" : "%s", label_value(member).text);
    }
    return label;
}

bool reply_is_named_after_op(const cJSON *candidate, const cJSON *problem)
{
    return strcmp(reply_text(candidate, "kernel"), reply_text(problem, "op")) == 0;
}

struct label label_candidate(const cJSON *candidate, const cJSON *problem)
{
    struct label label = {""}, config = label_value(json_member(candidate, "config"));
    if (*config.text && reply_is_named_after_op(candidate, problem))
        return config;
    ADD(label, "%s%s%s", reply_text(candidate, "kernel"), *config.text ? " " : "", config.text);
    return label;
}

struct label label_subject(const cJSON *subject)
{
    struct label label = label_problem(json_member(subject, "problem"));
    ADD(label, " on %s", label_conditions(subject).text);
    return label;
}

struct label label_conditions(const cJSON *subject)
{
    struct label label = {""};
    ADD(label, "%s", reply_text(subject, "device"));
    if (strcmp(reply_text(subject, "cache"), "cold") == 0)
        ADD(label, ", cold cache");
    if (reply_number(subject, "max_threads") > 0)
        ADD(label, ", up to %s", label_count(reply_number(subject, "max_threads"), "thread").text);
    if (reply_is(subject, "transfers"))
        ADD(label, ", with transfers");
    return label;
}

/* Returns the decimals that give four significant digits, but no more than three decimals. */
static int decimals_for(double amount)
{
    return (amount < 999.95) + (amount < 99.995) + (amount < 9.9995);
}

struct time_unit {
    const char *name;
    double us;
};

static struct time_unit unit_for(double time_us)
{
    static const struct time_unit units[] = {{"ns", 1e-3}, {"µs", 1}, {"ms", 1e3}, {"s", 1e6}};
    size_t i = 0;
    while (i + 1 < LENGTH(units) && time_us / units[i].us >= 999.95)
        i++;
    return units[i];
}

struct label label_time(double time_us)
{
    struct label label = {""};
    struct time_unit unit = unit_for(time_us);
    if (!isnan(time_us))
        ADD(label, "%.*f %s", decimals_for(time_us / unit.us), time_us / unit.us, unit.name);
    return label;
}

struct label label_figure(const cJSON *measured)
{
    struct label label = label_time(reply_number(measured, "time_us"));
    if (json_member(measured, "metric"))
        text_format(label.text, sizeof label.text, "%g", reply_number(measured, "metric"));
    return label;
}

/* The daemon's time is the metric itself, or goes with its inverse if the greatest is the best. */
static struct label label_metric_interval(const cJSON *measured)
{
    struct label label = {""};
    const cJSON *ends = json_member(measured, "ci_us");
    double metric = reply_number(measured, "metric"), time_us = reply_number(measured, "time_us");
    double low = cJSON_GetNumberValue(cJSON_GetArrayItem(ends, 0));
    double high = cJSON_GetNumberValue(cJSON_GetArrayItem(ends, 1));
    if (!isnan(low + high) && !(reply_number(measured, "samples") < FEWEST_SAMPLES))
        ADD(label, "%g … %g", metric == time_us ? low : metric * time_us / high,
            metric == time_us ? high : metric * time_us / low);
    return label;
}

struct label label_interval(const cJSON *measured)
{
    if (json_member(measured, "metric"))
        return label_metric_interval(measured);
    struct label label = {""};
    const cJSON *ends = json_member(measured, "ci_us");
    double median_us = reply_number(measured, "time_us"), unit_us = unit_for(median_us).us;
    double low = cJSON_GetNumberValue(cJSON_GetArrayItem(ends, 0)) / unit_us;
    double high = cJSON_GetNumberValue(cJSON_GetArrayItem(ends, 1)) / unit_us;
    int decimals = decimals_for(median_us / unit_us);
    if (!isnan(low + high) && !(reply_number(measured, "samples") < FEWEST_SAMPLES))
        ADD(label, "%.*f … %.*f", decimals, low, decimals, high);
    return label;
}

struct label label_rate(double rate)
{
    struct label label = {""};
    if (rate > 0)
        ADD(label,
            rate < 0.1      ? "%.2g"
            : rate < 9.995  ? "%.2f"
            : rate < 999.95 ? "%.1f"
                            : "%.0f",
            rate);
    return label;
}

struct label label_ratio(double ratio)
{
    struct label label = {""};
    if (ratio > 0)
        ADD(label, ratio < 0.1 ? "%.3fx" : ratio < 99.995 ? "%.2fx" : "%.0fx", ratio);
    return label;
}

struct label label_share(double share)
{
    struct label label = {""};
    if (!isnan(share))
        ADD(label, "%.0f%%", 100 * share);
    return label;
}

struct label label_flag(const char *field)
{
    struct label label = {""};
    ADD(label, "--%s", field);
    for (char *at = label.text; (at = strchr(at, '_'));)
        *at = '-';
    return label;
}

struct label label_count(double count, const char *noun)
{
    struct label label = {""};
    ADD(label, "%.0f %s%s", count, noun, count == 1 ? "" : "s");
    return label;
}

struct label label_age(const char *timestamp)
{
    struct label label = {""};
    struct tm parts = {0};
    if (!strptime(timestamp, "%Y-%m-%dT%H:%M:%S", &parts))
        return label;
    double minutes = floor(difftime(time(NULL), timegm(&parts)) / 60);
    if (minutes < 1)
        ADD(label, "just now");
    else if (minutes < 60)
        ADD(label, "%s ago", label_count(minutes, "minute").text);
    else if (minutes < 48 * 60)
        ADD(label, "%s ago", label_count(floor(minutes / 60), "hour").text);
    else
        ADD(label, "%s ago", label_count(floor(minutes / (24 * 60)), "day").text);
    return label;
}

static struct label label_ends(const cJSON *ends)
{
    struct label label = {""};
    double least = cJSON_GetNumberValue(cJSON_GetArrayItem(ends, 0)),
           greatest = cJSON_GetNumberValue(cJSON_GetArrayItem(ends, 1));
    ADD(label, "%.0f", least);
    if (greatest > least)
        ADD(label, "..%.0f", greatest);
    return label;
}

struct label label_span(const cJSON *span)
{
    struct label label = {""};
    const cJSON *dim = NULL;
    cJSON_ArrayForEach (dim, span)
        ADD(label, "%s%s=%s", *label.text ? " " : "", dim->string, label_ends(dim).text);
    return label;
}

struct label label_spanned(const cJSON *subject)
{
    cJSON *problem = cJSON_Duplicate(json_member(subject, "problem"), true);
    const cJSON *dim = NULL;
    cJSON_ArrayForEach (dim, json_member(subject, "span"))
        cJSON_ReplaceItemInObjectCaseSensitive(problem, dim->string,
                                               cJSON_CreateString(label_ends(dim).text));
    struct label label = label_problem(problem);
    cJSON_Delete(problem);
    return label;
}
