#include "clients/cli/run/tuning.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "clients/cli/follow.h"
#include "clients/cli/interrupt.h"
#include "clients/cli/reply.h"
#include "clients/cli/results.h"
#include "clients/cli/run/candidate.h"
#include "clients/cli/run/summary.h"
#include "clients/cli/terminal.h"
#include "tuner/base/clock.h"
#include "tuner/base/file.h"
#include "tuner/base/json_read.h"
#include "tuner/base/json_write.h"

/* Kernels' default configs are good, so a short search of many calls gains more than a long one of
 * a few. Fetching, building and replaying a winner is taken to cost `usual_overhead_s` at first. */
static const double short_search_s = 1.5, shortest_search_s = 0.5, usual_overhead_s = 2;

/* A family's search needs longer, and its file has several kernels to build. */
static const double shortest_family_search_s = 4, family_overhead_s = 10;

/* A search and a replay take at least this many calls' time. */
static const double fewest_calls = 30;

struct call_tuner {
    struct cli *cli;
    const struct profile *profile;
    struct winner_cache *cache;
    double budget_s, overhead_s;
    const cJSON *cpu, *kernels; /* from the daemon */
    char scratch[PATH_MAX];
};

/* Returns the task's cached result. A family's does not count for a single call within it. */
static const struct cached_winner *cached_for_task(const struct call_tuner *tuning,
                                                   const struct call_group *task)
{
    const struct profile_row *row = task_row(task);
    const struct cached_winner *known =
        winner_cache_find(tuning->cache, task->calls, row->library->id, row->threads);
    return known && call_range_is_family(&known->verdict.scope.calls) ==
                        call_range_is_family(&task->calls)
               ? known
               : NULL;
}

/* A task that has been judged is tuned again only if the budget is at least twice as large, or if
 * its winner needs more threads than the call may use. */
static size_t keep_open_tasks(const struct call_tuner *tuning, struct call_group *tasks,
                              size_t listed)
{
    size_t count = 0;
    for (size_t i = 0; i < listed; i++) {
        const struct cached_winner *known = cached_for_task(tuning, &tasks[i]);
        if (!known || tuning->budget_s >= 2 * known->verdict.budget_s ||
            known->verdict.scope.team_size > task_row(&tasks[i])->team_limit)
            tasks[count++] = tasks[i];
    }
    return count;
}

/* Only built-in kernels are known to need no flags, and no more of OpenMP than the library has. */
static bool can_serve(const cJSON *kernel, const cJSON *subject)
{
    return strcmp(reply_text(kernel, "op"), reply_text(subject, "op")) == 0 &&
           strcmp(reply_text(kernel, "device"), "cpu") == 0 &&
           strcmp(reply_text(kernel, "origin"), "built_in") == 0 &&
           (reply_is(kernel, "compete") ||
            (reply_is(kernel, "for_spans") && reply_is(subject, "together"))) &&
           !reply_is(kernel, "library") && !json_member(kernel, "unavailable");
}

/* The stored winner, which is the one that /best/source gives. `name` is a kernel's, or NULL. */
static const cJSON *find_stored(const struct call_tuner *tuning, const cJSON *subject,
                                const char *name, struct reply *reply, struct error *error)
{
    cJSON *query = cJSON_Duplicate(subject, true);
    json_put_boolean(query, "exact", true);
    json_put_boolean(query, "libraries", false);
    if (name)
        json_put_string(query, "kernel", name);
    bool ok =
        api_call(tuning->cli->api, &(struct call){.path = "/best", .query = query}, reply, error);
    cJSON_Delete(query);
    if (!ok)
        return NULL;
    const cJSON *kernel = NULL;
    cJSON_ArrayForEach (kernel, tuning->kernels)
        if (can_serve(kernel, subject) && !json_member(reply->json, "stale") &&
            strcmp(reply_text(kernel, "name"), reply_text(reply->json, "kernel")) == 0)
            return reply->json;
    reply_free(reply);
    error_set(error, ERROR_NOT_FOUND, NULL, "the daemon's winner is stale");
    return NULL;
}

/* Takes the request over. It gives true only if the job is done, and each of its problems has a
 * winner. */
static bool search(const struct call_tuner *tuning, cJSON *request, double search_s,
                   struct reply *job, struct error *error)
{
    cJSON *names = json_put_list(request, "kernels");
    const cJSON *kernel = NULL;
    cJSON_ArrayForEach (kernel, tuning->kernels)
        if (can_serve(kernel, request))
            json_put_string(names, NULL, reply_text(kernel, "name"));
    json_put_real(request, "budget_s", search_s);
    bool ok = job_submit(tuning->cli, "/bench", request, job, error) &&
              job_follow(tuning->cli, job, true, error);
    cJSON_Delete(request);
    const cJSON *result = json_first(json_member(job->json, "results"));
    if (ok && result && !json_member(result, "best"))
        return fail(error, ERROR_NOT_FOUND, NULL, "%s", reply_text(result, "message"));
    if (!ok || results_judge(job->json, error) == STATUS_OK)
        return ok;
    error->code = ERROR_SYSTEM; /* The job failed or was cancelled, but the daemon is there. */
    return false;
}

/* This and the next leave the daemon with a winner, and make `subject` the query for its source.
 * They return the threads that it needs, or 0 if they fail. A winner that the daemon has already,
 * as after `hone misses --tune`, needs no search. */
static int search_call(const struct call_tuner *tuning, const struct call_group *task,
                       cJSON *subject, double search_s, struct error *error)
{
    struct reply job = {0}, reply = {0};
    request_put_dims(subject, &task->calls.least, &task->calls.greatest);
    const cJSON *best =
        cached_for_task(tuning, task) ? NULL : find_stored(tuning, subject, NULL, &reply, error);
    if (!best && search(tuning, cJSON_Duplicate(subject, true), search_s, &job, error)) {
        const cJSON *result = json_first(json_member(job.json, "results"));
        best = find_stored(tuning, subject, reply_text(json_member(result, "best"), "kernel"),
                           &reply, error);
    }
    json_put_string(subject, "kernel", reply_text(best, "kernel"));
    json_put_boolean(subject, "exact", true);
    int team_size = best ? (int)fmax(1, reply_number(json_member(best, "config"), "threads")) : 0;
    reply_free(&job);
    reply_free(&reply);
    return team_size;
}

/* The samples have all the weight. The extremes only set the span's ends. */
static int search_family(const struct call_tuner *tuning, const struct call_group *task,
                         cJSON *subject, double search_s, struct error *error)
{
    struct reply job = {0};
    cJSON *request = cJSON_Duplicate(subject, true);
    cJSON *shapes = json_put_list(request, "shapes"), *weights = json_put_list(request, "weights");
    json_put_boolean(request, "together", true);
    for (size_t i = 0; i < task->sample_count + 2 * LENGTH(task->extremes); i++) {
        size_t extreme = i - task->sample_count;
        const struct profile_row *row =
            i < task->sample_count ? task->samples[i] : task->extremes[extreme / 2][extreme % 2];
        request_put_dims(json_put_object(shapes, NULL), &row->call, &row->call);
        json_put_integer(weights, NULL, i < task->sample_count);
    }
    bool ok = search(tuning, request, search_s, &job, error);
    reply_free(&job);
    request_put_dims(subject, &task->calls.least, &task->calls.greatest);
    return ok ? (int)fmin(request_threads(task_row(task)), reply_number(tuning->cpu, "cores")) : 0;
}

/* A winner that is in use stays, unless the new one is further ahead of the library. */
static bool keep(struct call_tuner *tuning, const struct call_group *task,
                 struct cached_winner winner, struct error *error)
{
    const struct cached_winner *known = cached_for_task(tuning, task);
    if (known && known->verdict.object_bytes && task_row(task)->is_served &&
        (!winner.verdict.object_bytes || winner.verdict.speedup < known->verdict.speedup))
        winner = *known;
    winner.verdict.budget_s = tuning->budget_s;
    return winner_cache_put(tuning->cache, &winner, tuning->scratch, error);
}

static bool tune_task(struct call_tuner *tuning, const struct call_group *task, double search_s,
                      struct error *error)
{
    struct cached_winner winner = {0};
    bool is_family = call_range_is_family(&task->calls);
    cJSON *subject = request_subject(tuning->profile, task_row(task), tuning->cpu);
    int team_size =
        (is_family ? search_family : search_call)(tuning, task, subject, search_s, error);
    double start_s = clock_monotonic_s();
    bool ok = team_size > 0 &&
              candidate_judge(tuning->cli, tuning->profile, task, tuning->cache, subject, team_size,
                              tuning->scratch, &winner, error) &&
              keep(tuning, task, winner, error);
    if (ok) {
        tuning->overhead_s = (tuning->overhead_s + clock_monotonic_s() - start_s) / 2;
        say(stderr, STYLE_DIM, "hone: %s: %s runs at %s the library's speed\n",
            summary_label(task->calls).text,
            is_family ? "the span's function" : reply_text(subject, "kernel"),
            label_ratio(winner.verdict.speedup).text);
    }
    free((void *)winner.object);
    cJSON_Delete(subject);
    return ok;
}

/* The first task's search, if the time left goes to as many tasks as it suffices for. Their shares
 * go by the square root of their time, as a search gains less the longer it runs. */
static double search_time_s(const struct call_group *tasks, size_t count, double least_search_s,
                            double overhead_s, double left_s)
{
    double least_s = overhead_s + least_search_s, spare_s = left_s - least_s, weights = 1;
    for (size_t i = 1; i < count && spare_s >= least_s; i++) {
        spare_s -= least_s;
        weights += sqrt(tasks[i].time_s / tasks[0].time_s);
    }
    return least_search_s + spare_s / weights;
}

/* The tasks are all single calls or all families. With `must_start`, the first is tuned however
 * little time is left. */
static bool tune_tasks(struct call_tuner *tuning, const struct call_group *tasks, size_t count,
                       bool must_start, double end_s, struct error *error)
{
    for (size_t i = 0; i < count && interrupt_level() == 0; i++) {
        bool is_family = call_range_is_family(&tasks[i].calls);
        const struct profile_row *largest = tasks[i].samples[tasks[i].sample_count - 1];
        double left_s = end_s - clock_monotonic_s(),
               shortest_s = is_family ? shortest_family_search_s : shortest_search_s;
        double search_s =
            search_time_s(tasks + i, count - i, is_family ? 2 * shortest_s : short_search_s,
                          is_family ? family_overhead_s : tuning->overhead_s, left_s);
        if (is_family && task_is_tiny(&tasks[i])) /* The rest is better spent on its members. */
            search_s = fmin(search_s, 2 * shortest_s);
        double needed_s =
            fewest_calls * (double)tasks[i].sample_count * largest->time_s / largest->count;
        if ((i > 0 || !must_start) && search_s < shortest_s)
            break;
        if (needed_s > fmax(left_s, usual_overhead_s))
            error_set(error, ERROR_LIMIT, NULL,
                      "it needs %.0f s, and %.0f s of the --budget are left", ceil(needed_s),
                      fmax(0, floor(left_s)));
        else if (tune_task(tuning, &tasks[i], fmax(search_s, shortest_s), error))
            continue;
        if (error->code == ERROR_UNAVAILABLE || interrupt_level() > 0)
            return false;
        error_locate(error, "%s is not tuned", summary_label(tasks[i].calls).text);
        say_error(error->message);
    }
    return true;
}

/* Single calls and families share the budget by their time. What the first leave over goes to the
 * second. */
static bool tune_all(struct call_tuner *tuning, const struct call_group *tasks, size_t count,
                     struct error *error)
{
    double start_s = clock_monotonic_s(), singles_s = 0, all_s = 0;
    size_t singles = 0;
    for (size_t i = 0; i < count; i++) {
        all_s += tasks[i].time_s;
        if (!call_range_is_family(&tasks[i].calls)) {
            singles_s = all_s;
            singles++;
        }
    }
    bool singles_lead = 2 * singles_s >= all_s;
    double families_s = tuning->budget_s * (1 - singles_s / all_s);
    if (singles_lead && families_s < shortest_family_search_s + family_overhead_s)
        families_s = 0;
    return tune_tasks(tuning, tasks, singles, singles_lead, start_s + tuning->budget_s - families_s,
                      error) &&
           tune_tasks(tuning, tasks + singles, count - singles, !singles_lead,
                      start_s + tuning->budget_s, error);
}

static bool make_scratch(struct call_tuner *tuning, struct error *error)
{
    char path[PATH_MAX];
    if (!*tuning->cache->folder)
        return fail(error, ERROR_MISSING, NULL, "there is no home folder: give --state DIR");
    return folder_make(tuning->cache->folder, error) &&
           path_join(path, tuning->cache->folder, "build-XXXXXX", error) &&
           ((mkdtemp(path) && realpath(path, tuning->scratch)) ||
            fail_errno(error, "cannot make a folder in %s", tuning->cache->folder));
}

bool tuning_run(struct cli *cli, const struct profile *profile, struct winner_cache *cache,
                double budget_s, struct error *error)
{
    struct call_tuner tuning = {cli, profile, cache, budget_s, .overhead_s = usual_overhead_s};
    struct call_group tasks[MAX_TASKS], members[MAX_TASKS];
    struct reply devices = {0}, kernels = {0};
    size_t count = tasks_list(profile, tasks);
    size_t member_count = tasks_list_tiny_members(profile, tasks, count, members);
    count = keep_open_tasks(&tuning, tasks, count);
    member_count = keep_open_tasks(&tuning, members, member_count);
    if (count + member_count == 0)
        return true;
    say(stderr, STYLE_DIM, "hone: tuning %s of call for up to %g s\n",
        label_count((double)(count + member_count), "kind").text, budget_s);
    bool ok = cli_connect_or_start(cli, error) && make_scratch(&tuning, error);
    ok = ok && (tuning.cpu = request_cpu(cli, 0, &devices, error)) &&
         api_call(cli->api, &(struct call){.path = "/kernels"}, &kernels, error);
    tuning.kernels = json_member(kernels.json, "kernels");
    double end_s = clock_monotonic_s() + budget_s;
    ok = ok && (count == 0 || tune_all(&tuning, tasks, count, error)) &&
         tune_tasks(&tuning, members, member_count, count == 0, end_s, error);
    if (*tuning.scratch)
        folder_remove(tuning.scratch);
    reply_free(&devices);
    reply_free(&kernels);
    return ok;
}
