#include "clients/cli/check_baseline.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "clients/cli/reply.h"
#include "tuner/base/arena.h"
#include "tuner/base/file.h"
#include "tuner/base/json_read.h"
#include "tuner/base/json_write.h"
#include "tuner/base/winner_line.h"

enum { MAX_FILE_BYTES = 1 << 30 };

/* A runner-up cannot be the control if it is more than `slowest_control` times slower than the
 * winner, as it would take most of the check's time. A control whose interval in the baseline is
 * wider than `widest_control_interval` is only a bound on the drift. */
static const double slowest_control = 4, widest_control_interval = 1.1;

/* This ignores errors, as read_line has checked the file, and the daemon's replies need no
 * checking. */
struct timing timing_of(const cJSON *measured)
{
    struct timing timing = {NAN, NAN, NAN, false};
    struct error ignored;
    winner_line_time(measured, &timing.median_us, &timing.low_us, &timing.high_us, &ignored);
    json_boolean(json_member(measured, "noisy"), "noisy", &timing.noisy, &ignored);
    return timing;
}

static bool require(const cJSON *json, const char *key, bool is_object, struct error *error)
{
    const cJSON *member = json_require(json, key, is_object ? "{...}" : "\"...\"", error);
    return member && ((is_object ? cJSON_IsObject(member) : cJSON_IsString(member)) ||
                      fail_mismatch(error, member, key, is_object ? "an object" : "a string"));
}

/* The daemon judges the names and the values, when it is asked to time them. */
static bool read_line(void *context, const cJSON *json, size_t line, struct error *error)
{
    struct baseline *baseline = context;
    double time_us[3];
    if (!winner_line_format(json, error) || !require(json, "device", false, error) ||
        !require(json, "op", false, error) || !require(json, "dtype", false, error) ||
        !require(json, "shape", true, error) || !require(json, "kernel", false, error) ||
        !require(json, "config", true, error) || !require(json, "measured_with", true, error) ||
        (json_member(json, "options") && !require(json, "options", true, error)) ||
        !winner_line_time(json, &time_us[0], &time_us[1], &time_us[2], error))
        return false;
    if (json_member(json, "selector")) /* A span has no one time to check. */
        return true;
    if (!array_reserve(&baseline->winners, baseline->count, error))
        return false;
    baseline->winners[baseline->count] = (struct checked_winner){
        cJSON_Duplicate(json, true), line, .evidence.baseline = timing_of(json)};
    return allocated(baseline->winners[baseline->count++].json, error) != NULL;
}

bool baseline_read(struct baseline *baseline, const char *path, struct error *error)
{
    size_t length = 0;
    char *text = file_read_input(path, MAX_FILE_BYTES, &length, error);
    path = file_input_name(path);
    bool ok = text && (json_each_line(text, length, read_line, baseline, error) ||
                       fail_at(error, "%s", path));
    free(text);
    return ok &&
           (baseline->count > 0 || fail(error, ERROR_INVALID, NULL,
                                        "%s has no winners of single shapes, and spans are not "
                                        "checked: run `hone bench`, and then `hone export`",
                                        path));
}

/* `kernels` has what each of the device's kernels would be measured with now. */
static const char *change_of(const cJSON *entry, const cJSON *kernels)
{
    static const char *const parts[] = {"source", "compiler", "libraries", "driver", NULL};
    const cJSON *then = json_member(entry, "measured_with");
    const cJSON *now = json_member(kernels, reply_text(entry, "kernel"));
    for (const char *const *part = parts; *part; part++)
        if (!now || strcmp(reply_text(then, *part), reply_text(now, *part)) != 0)
            return *part;
    return NULL;
}

static double measured_at_s(const cJSON *entry)
{
    struct tm time = {0};
    const char *rest = strptime(reply_text(entry, "measured_at"), "%Y-%m-%d", &time);
    return rest && *rest && strptime(rest + 1, "%H:%M:%S", &time) ? (double)timegm(&time)
                                                                  : (double)NAN;
}

/* A config with no knob `threads` uses all the threads that the problem allows. */
static double threads_of(const cJSON *entry, const cJSON *line)
{
    double threads = reply_number(json_member(entry, "config"), "threads");
    return isnan(threads) ? reply_number(line, "max_threads") : threads;
}

/* A control must be unchanged, and must have been timed in the winner's own play-off on as many
 * threads. What slows two threads may leave one alone. */
static bool can_control(const cJSON *other, const cJSON *line, const cJSON *kernels)
{
    return !change_of(other, kernels) && cJSON_IsObject(json_member(other, "config")) &&
           strcmp(reply_text(other, "kernel"), reply_text(line, "kernel")) != 0 &&
           strcmp(reply_text(other, "measured_on"), reply_text(line, "measured_on")) == 0 &&
           fabs(measured_at_s(other) - measured_at_s(line)) <= 1 &&
           threads_of(other, line) == threads_of(line, line) &&
           reply_number(other, "samples") >= 6 &&
           timing_of(other).median_us <= slowest_control * timing_of(line).median_us;
}

static bool is_tight(const cJSON *control)
{
    struct timing timing = timing_of(control);
    return timing.high_us <= widest_control_interval * timing.low_us;
}

struct look look_from(const struct checked_winner *winner, const cJSON *measured,
                      const cJSON *control)
{
    struct timing then = timing_of(winner->control);
    double now_us = timing_of(control).median_us;
    if (is_tight(winner->control))
        return (struct look){timing_of(measured), now_us / then.median_us, now_us / then.median_us};
    return (struct look){timing_of(measured), NAN, now_us / then.low_us};
}

static bool is_named(const cJSON *device, const char *name)
{
    return strcmp(reply_text(device, "identity"), name) == 0 ||
           (*name && strcmp(reply_text(device, "former_identity"), name) == 0);
}

static bool match(struct checked_winner *winner, const cJSON *devices)
{
    const cJSON *device = json_first(devices), *other = NULL;
    while (device && !is_named(device, reply_text(winner->json, "device")))
        device = device->next;
    if (!device)
        return false;
    const cJSON *kernels = json_member(device, "kernels");
    const cJSON *others = json_member(winner->json, "runners_up");
    winner->device = reply_text(device, "name");
    winner->changed = change_of(winner->json, kernels);
    winner->evidence.unchanged = !winner->changed;
    cJSON_ArrayForEach (other, others)
        if ((!winner->control || (is_tight(other) && !is_tight(winner->control))) &&
            can_control(other, winner->json, kernels))
            winner->control = other;
    return true;
}

bool baseline_match(struct baseline *baseline, const cJSON *provenance, struct error *error)
{
    const cJSON *devices = json_member(provenance, "devices");
    struct label first = label_value(json_member(baseline->winners[0].json, "device"));
    size_t kept = 0;
    for (struct checked_winner *each = baseline->winners;
         each < baseline->winners + baseline->count; each++) {
        if (match(each, devices))
            baseline->winners[kept++] = *each;
        else
            cJSON_Delete(each->json);
    }
    baseline->passed_over = baseline->count - kept;
    baseline->count = kept;
    return kept > 0 ||
           fail(error, ERROR_INVALID, NULL,
                "the baseline was measured on other devices, such as \"%.200s\", and this CPU is "
                "\"%s\". Their times cannot be compared: export a baseline here",
                first.text, reply_text(json_first(devices), "identity"));
}

void baseline_free(struct baseline *baseline)
{
    for (size_t i = 0; i < baseline->count; i++) {
        cJSON_Delete(baseline->winners[i].json);
        cJSON_Delete(baseline->winners[i].problem);
        free(baseline->winners[i].note);
    }
    free(baseline->winners);
}

void checked_settle(struct checked_winner *winner, enum check_verdict verdict, const char *note)
{
    winner->verdict = verdict;
    winner->note = note ? strdup(note) : NULL;
}

cJSON *checked_problem(const struct checked_winner *winner)
{
    static const char *const groups[] = {"shape", "options", NULL};
    if (winner->problem)
        return cJSON_Duplicate(winner->problem, true);
    cJSON *problem = cJSON_CreateObject();
    json_put_string(problem, "op", reply_text(winner->json, "op"));
    json_put_string(problem, "dtype", reply_text(winner->json, "dtype"));
    for (const char *const *group = groups; *group; group++) {
        const cJSON *members = json_member(winner->json, *group), *member = NULL;
        cJSON_ArrayForEach (member, members)
            json_put(problem, member->string, cJSON_Duplicate(member, true));
    }
    return problem;
}
