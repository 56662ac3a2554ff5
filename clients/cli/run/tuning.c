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

/* A call is worthwhile from a hundredth of the time, so there are no more than this. */
enum { MAX_TASKS = 100 };

/* Kernels' default configs are good, so a short search of many calls gains more than a long one of
 * a few. Fetching, building and replaying a winner is taken to cost `usual_overhead_s` at first. */
static const double short_search_s = 1.5, shortest_search_s = 0.5, usual_overhead_s = 2;

/* A search and a replay take at least this many calls' time. */
static const double fewest_calls = 30;

struct tuning {
    struct cli *cli;
    const struct profile *profile;
    struct winner_cache *cache;
    double budget_s, overhead_s;
    const cJSON *cpu, *kernels; /* from the daemon */
    char scratch[PATH_MAX];
};

static const struct cached_winner *verdict_on(const struct tuning *tuning,
                                              const struct profile_row *row)
{
    return winner_cache_find(tuning->cache, &row->call, row->library->id, row->threads);
}

/* A call that has a verdict is tuned again only under twice the budget. */
static size_t list_tasks(const struct tuning *tuning, const struct profile_row **tasks)
{
    size_t count = 0;
    for (size_t i = 0; i < tuning->profile->row_count && count < MAX_TASKS; i++) {
        const struct profile_row *row = &tuning->profile->rows[i];
        const struct cached_winner *known = verdict_on(tuning, row);
        bool is_open = !known || tuning->budget_s >= 2 * known->verdict.budget_s ||
                       known->verdict.scope.team_size > row->team_limit;
        if (is_open && request_is_worthwhile(tuning->profile, row))
            tasks[count++] = row;
    }
    return count;
}

/* Only built-in kernels are known to need no flags, and no more of OpenMP than the library has. */
static bool can_serve(const cJSON *kernel, const cJSON *subject)
{
    return strcmp(reply_text(kernel, "op"), reply_text(subject, "op")) == 0 &&
           strcmp(reply_text(kernel, "device"), "cpu") == 0 &&
           strcmp(reply_text(kernel, "origin"), "built_in") == 0 && reply_is(kernel, "compete") &&
           !reply_is(kernel, "library") && !json_member(kernel, "unavailable");
}

/* The stored winner, which is the one that /best/source gives. `name` is a kernel's, or NULL. */
static const cJSON *find_stored(const struct tuning *tuning, const cJSON *subject, const char *name,
                                struct reply *reply, struct error *error)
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

static const cJSON *search(const struct tuning *tuning, const cJSON *subject, double search_s,
                           struct reply *best, struct error *error)
{
    struct reply job = {0};
    cJSON *request = cJSON_Duplicate(subject, true), *names = json_put_list(request, "kernels");
    const cJSON *kernel = NULL;
    cJSON_ArrayForEach (kernel, tuning->kernels)
        if (can_serve(kernel, subject))
            json_put_string(names, NULL, reply_text(kernel, "name"));
    json_put_real(request, "budget_s", search_s);
    bool ok = job_submit(tuning->cli, "/bench", request, &job, error) &&
              job_follow(tuning->cli, &job, true, error);
    cJSON_Delete(request);
    const cJSON *result = json_first(json_member(job.json, "results")), *found = NULL;
    if (ok && result && !json_member(result, "best"))
        error_set(error, ERROR_NOT_FOUND, NULL, "%s", reply_text(result, "message"));
    else if (ok && results_judge(job.json, error) == STATUS_OK)
        found = find_stored(tuning, subject, reply_text(json_member(result, "best"), "kernel"),
                            best, error);
    else if (ok) /* The job failed or was cancelled, but the daemon is there. */
        error->code = ERROR_SYSTEM;
    reply_free(&job);
    return found;
}

/* A winner that is in use stays, unless the new one is further ahead of the library. */
static bool keep(struct tuning *tuning, const struct profile_row *row, struct cached_winner winner,
                 struct error *error)
{
    const struct cached_winner *known = verdict_on(tuning, row);
    if (known && known->verdict.object_bytes && row->is_served &&
        (!winner.verdict.object_bytes || winner.verdict.speedup < known->verdict.speedup))
        winner = *known;
    winner.verdict.budget_s = tuning->budget_s;
    return winner_cache_put(tuning->cache, &winner, tuning->scratch, error);
}

static bool tune_call(struct tuning *tuning, const struct profile_row *row, double search_s,
                      struct error *error)
{
    struct reply reply = {0};
    struct cached_winner winner = {0};
    cJSON *subject = request_subject(tuning->profile, row, tuning->cpu);
    /* A winner that the daemon has already, as after `hone misses --tune`, needs no search. */
    const cJSON *best =
        verdict_on(tuning, row) ? NULL : find_stored(tuning, subject, NULL, &reply, error);
    best = best ? best : search(tuning, subject, search_s, &reply, error);
    double start_s = clock_monotonic_s();
    bool ok = best &&
              candidate_judge(tuning->cli, tuning->profile, row, tuning->cache, subject, best,
                              tuning->scratch, &winner, error) &&
              keep(tuning, row, winner, error);
    if (ok) {
        tuning->overhead_s = (tuning->overhead_s + clock_monotonic_s() - start_s) / 2;
        say(stderr, STYLE_DIM, "hone: %s: %s runs at %s the library's speed\n",
            summary_label(&row->call).text, reply_text(best, "kernel"),
            label_ratio(winner.verdict.speedup).text);
    }
    free((void *)winner.object);
    cJSON_Delete(subject);
    reply_free(&reply);
    return ok;
}

/* The first task's search, if the time left goes to as many tasks as it suffices for. Their shares
 * go by the square root of their time, as a search gains less the longer it runs. */
static double search_time_s(const struct tuning *tuning, const struct profile_row *const *tasks,
                            size_t count, double left_s)
{
    double least_s = tuning->overhead_s + short_search_s, spare_s = left_s - least_s, weights = 1;
    for (size_t i = 1; i < count && spare_s >= least_s; i++) {
        spare_s -= least_s;
        weights += sqrt(tasks[i]->time_s / tasks[0]->time_s);
    }
    return short_search_s + spare_s / weights;
}

static bool tune_tasks(struct tuning *tuning, const struct profile_row *const *tasks, size_t count,
                       double end_s, struct error *error)
{
    for (size_t i = 0; i < count && interrupt_level() == 0; i++) {
        double left_s = end_s - clock_monotonic_s();
        double search_s = search_time_s(tuning, tasks + i, count - i, left_s);
        double needed_s = fewest_calls * tasks[i]->time_s / tasks[i]->count;
        if (i > 0 && search_s < shortest_search_s)
            break;
        if (needed_s > fmax(left_s, usual_overhead_s))
            error_set(error, ERROR_LIMIT, NULL, "it needs a --budget of at least %.0f s",
                      ceil(needed_s));
        else if (tune_call(tuning, tasks[i], fmax(search_s, shortest_search_s), error))
            continue;
        if (error->code == ERROR_UNAVAILABLE || interrupt_level() > 0)
            return false;
        error_locate(error, "%s is not tuned", summary_label(&tasks[i]->call).text);
        say_error(error->message);
    }
    return true;
}

static bool make_scratch(struct tuning *tuning, struct error *error)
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
    struct tuning tuning = {cli, profile, cache, budget_s, .overhead_s = usual_overhead_s};
    const struct profile_row *tasks[MAX_TASKS] = {0};
    struct reply devices = {0}, kernels = {0};
    size_t count = list_tasks(&tuning, tasks);
    if (count == 0)
        return true;
    say(stderr, STYLE_DIM, "hone: tuning %s for up to %g s\n",
        label_count((double)count, "shape").text, budget_s);
    bool ok = cli_connect_or_start(cli, error) && make_scratch(&tuning, error);
    double end_s = clock_monotonic_s() + budget_s;
    ok = ok && (tuning.cpu = request_cpu(cli, 0, &devices, error)) &&
         api_call(cli->api, &(struct call){.path = "/kernels"}, &kernels, error);
    tuning.kernels = json_member(kernels.json, "kernels");
    ok = ok && tune_tasks(&tuning, tasks, count, end_s, error);
    if (*tuning.scratch)
        folder_remove(tuning.scratch);
    reply_free(&devices);
    reply_free(&kernels);
    return ok;
}
