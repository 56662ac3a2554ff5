#include "clients/cli/progress.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <strings.h>
#include <sys/param.h>
#include <unistd.h>

#include "clients/cli/reply.h"
#include "clients/cli/terminal.h"
#include "tuner/base/clock.h"
#include "tuner/base/json_read.h"
#include "tuner/base/json_write.h"
#include "tuner/base/text.h"

/* The daemon is seldom asked, as each request takes a core from the kernel being timed. */
static const double ask_every_s = 0.45, draw_every_s = 0.2;
static const double usual_budget_s = 20;
enum { WIDEST_BAR = 30 };

static double budget_of(const cJSON *request)
{
    const char *strategy = reply_text(request, "strategy");
    if (reply_number(request, "budget_s") > 0)
        return reply_number(request, "budget_s");
    bool is_open = json_member(request, "suite") || json_member(request, "max_trials") ||
                   strcasecmp(strategy, "exhaustive") == 0 || strcasecmp(strategy, "default") == 0;
    return is_open ? (double)INFINITY : usual_budget_s;
}

static void note_job(struct progress *progress, const cJSON *job)
{
    const cJSON *counts = json_member(job, "progress");
    if (!counts)
        return;
    if (reply_number(counts, "problems_done") != progress->problems_done) {
        progress->spent_s = 0;
        progress->heard_at_s = clock_monotonic_s();
    }
    progress->problems = reply_number(counts, "problems");
    progress->problems_done = reply_number(counts, "problems_done");
    progress->trials = reply_number(counts, "trials");
    progress->is_queued = strcmp(reply_text(job, "state"), "queued") == 0;
}

bool progress_begin(struct progress *progress, struct api *api, const cJSON *job)
{
    double now_s = clock_monotonic_s();
    *progress = (struct progress){.api = api,
                                  .job = reply_id(job),
                                  .budget_s = budget_of(json_member(job, "request")),
                                  .fastest_trials = cJSON_CreateObject(),
                                  .started_at_s = now_s,
                                  .heard_at_s = now_s,
                                  .asked_at_s = now_s - ask_every_s / 2};
    note_job(progress, job);
    return terminal_columns(stdout) > 0 && terminal_columns(stderr) > 0;
}

static double time_of(const cJSON *trial)
{
    bool passed = strcmp(reply_text(trial, "status"), "ok") == 0;
    return passed ? reply_number(trial, "time_us") : (double)INFINITY;
}

static void note_trial(struct progress *progress, const cJSON *trial)
{
    const char *device = reply_text(trial, "device");
    const cJSON *fastest = json_member(progress->fastest_trials, device);
    if (!cJSON_Compare(json_member(fastest, "problem"), json_member(trial, "problem"), true) ||
        time_of(trial) < time_of(fastest)) {
        cJSON_DeleteItemFromObjectCaseSensitive(progress->fastest_trials, device);
        fastest = json_put(progress->fastest_trials, device, cJSON_Duplicate(trial, true));
    }
    progress->fastest = fastest;
    progress->last_trial = reply_id(trial);
    progress->spent_s = reply_number(trial, "elapsed_s");
    progress->heard_at_s = clock_monotonic_s();
}

/* Errors are ignored, as the call that waits for the job will meet them too. /jobs is used as it
 * gives a job without its results. */
void progress_ask_counts(struct progress *progress)
{
    char path[96];
    struct reply reply;
    text_format(path, sizeof path, "/jobs?limit=1&before=%" PRId64, progress->job + 1);
    api_call(progress->api, &(struct call){.path = path, .patience_s = 2}, &reply,
             &(struct error){0});
    note_job(progress, json_first(json_member(reply.json, "jobs")));
    reply_free(&reply);
}

static void ask(struct progress *progress)
{
    char path[96];
    struct call call = {.path = path, .patience_s = 2};
    struct reply reply;
    struct error ignored;
    const cJSON *trial = NULL;
    progress_ask_counts(progress);
    text_format(path, sizeof path, "/jobs/%" PRId64 "/trials?after=%" PRId64, progress->job,
                progress->last_trial);
    api_call(progress->api, &call, &reply, &ignored);
    const cJSON *trials = json_member(reply.json, "trials");
    cJSON_ArrayForEach (trial, trials)
        note_trial(progress, trial);
    reply_free(&reply);
}

/* Cuts the text to the room that is left on the line. */
static void say_within(size_t *room, enum style style, const char *text)
{
    size_t width = terminal_width(text);
    if (width <= *room)
        say(stderr, style, "%s", text);
    else if (*room > 1)
        say(stderr, style, "%.*s…", (int)*room - 1, text);
    *room -= MIN(width, *room);
}

static void draw_bar(const struct progress *progress, size_t room, double now_s)
{
    static const char *const spinner[] = {"⠋", "⠙", "⠹", "⠸", "⠼", "⠴", "⠦", "⠧", "⠇", "⠏"};
    double spent_s = progress->is_queued ? 0 : progress->spent_s + now_s - progress->heard_at_s;
    double done = progress->problems_done + fmin(spent_s / progress->budget_s, 1);
    bool has_end = isfinite(progress->budget_s) && !progress->is_queued;
    double seconds = has_end ? ceil(fmax(progress->problems - done, 0) * progress->budget_s)
                             : floor(now_s - progress->started_at_s);
    char bar[3 * WIDEST_BAR + 1] = "", words[160];
    size_t length = MIN(room / 3, WIDEST_BAR);
    for (size_t i = 0; i < length; i++)
        text_append(bar, sizeof bar, "%s",
                    (double)i + 0.5 < done / progress->problems * (double)length ? "█" : "░");
    text_format(words, sizeof words, "  problem %.0f of %.0f, %s, %s%.0f:%02.0f",
                fmin(progress->problems_done + 1, progress->problems), progress->problems,
                progress->is_queued ? "queued" : label_count(progress->trials, "trial").text,
                has_end ? "ETA " : "", floor(seconds / 60), fmod(seconds, 60));
    say_within(&room, STYLE_NAME, spinner[progress->frames % LENGTH(spinner)]);
    say_within(&room, STYLE_PLAIN, " ");
    say_within(&room, STYLE_NAME, bar);
    say_within(&room, STYLE_PLAIN, words);
}

static void draw_fastest(const struct progress *progress, size_t room)
{
    const cJSON *fastest = progress->fastest;
    if (!fastest)
        return;
    say_within(&room, STYLE_PLAIN, "  ");
    say_within(&room, STYLE_PLAIN, label_problem(json_member(fastest, "problem")).text);
    if (!isfinite(time_of(fastest))) {
        say_within(&room, STYLE_WARNING, ": none has passed yet");
        return;
    }
    say_within(&room, STYLE_PLAIN, ": best so far ");
    say_within(&room, STYLE_GOOD, progress->has_metric ? "is" : label_time(time_of(fastest)).text);
    say_within(&room, STYLE_PLAIN, " ");
    say_within(&room, STYLE_NAME, label_candidate(fastest, json_member(fastest, "problem")).text);
}

void progress_tick(struct progress *progress)
{
    double now_s = clock_monotonic_s();
    pid_t foreground = tcgetpgrp(STDERR_FILENO);
    bool is_in_background = foreground > 0 && foreground != getpgrp();
    if (now_s - progress->drawn_at_s < draw_every_s || is_in_background)
        return;
    if (now_s - progress->asked_at_s >= ask_every_s) {
        progress->asked_at_s = now_s;
        ask(progress);
    }
    size_t room = MAX(terminal_columns(stderr), 1) - 1;
    fputc('\r', stderr);
    draw_bar(progress, room, clock_monotonic_s());
    fputs("\033[K\n", stderr);
    draw_fastest(progress, room);
    fputs("\033[K\r\033[A", stderr);
    progress->drawn_at_s = now_s;
    progress->frames++;
    progress->is_drawn = true;
}

void progress_erase(struct progress *progress)
{
    if (progress->is_drawn)
        fputs("\r\033[J", stderr);
    progress->is_drawn = false;
}

void progress_end(struct progress *progress)
{
    progress_erase(progress);
    cJSON_Delete(progress->fastest_trials);
}
