#include "clients/cli/follow.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <unistd.h>

#include "clients/cli/interrupt.h"
#include "clients/cli/progress.h"
#include "clients/cli/reply.h"
#include "tuner/base/clock.h"
#include "tuner/base/json_read.h"
#include "tuner/base/json_write.h"
#include "tuner/base/text.h"

/* A job's reply has all its results, so a long one is asked for less often. */
static const double look_every_s = 1, most_share_of_time = 0.02;

bool job_has_ended(const cJSON *job)
{
    const char *state = reply_text(job, "state");
    return strcmp(state, "queued") != 0 && strcmp(state, "running") != 0;
}

bool job_submit(struct cli *cli, const char *path, const cJSON *request, struct reply *job,
                struct error *error)
{
    cJSON *body = cJSON_Duplicate(request, true);
    cJSON_DeleteItemFromObjectCaseSensitive(body, "wait");
    json_put_boolean(body, "wait", false);
    struct call call = {.method = "POST", .path = path, .interrupts_borne = 1};
    bool ok = api_send(cli->api, &call, body, job, error);
    cJSON_Delete(body);
    return ok;
}

bool job_cancel(struct cli *cli, int64_t id, struct reply *job, struct error *error)
{
    char path[64];
    text_format(path, sizeof path, "/jobs/%" PRId64, id);
    struct call call = {.method = "DELETE", .path = path, .interrupts_borne = 1};
    return api_call(cli->api, &call, job, error);
}

/* A daemon with too many waiting clients answers at once, and is asked again. */
static bool await_end(struct cli *cli, const struct call *call, struct reply *job,
                      struct error *error)
{
    char path[64];
    text_format(path, sizeof path, "/jobs/%" PRId64 "?wait=true", reply_id(job->json));
    struct call waiting = *call;
    waiting.path = path;
    for (bool is_first = true; !job_has_ended(job->json); is_first = false) {
        if (!is_first)
            sleep(1);
        reply_free(job);
        if (!api_call(cli->api, &waiting, job, error))
            return false;
    }
    return true;
}

struct follower {
    struct progress progress;
    bool has_bar;
    const struct job_listener *listener;
    double problems_heard, next_look_s;
};

static void tell_listener(struct follower *follower)
{
    struct progress *progress = &follower->progress;
    char path[64];
    struct reply job;
    double start_s = clock_monotonic_s();
    text_format(path, sizeof path, "/jobs/%" PRId64, progress->job);
    if (!api_call(progress->api, &(struct call){.path = path}, &job, &(struct error){0}))
        return;
    follower->next_look_s =
        start_s + fmin((clock_monotonic_s() - start_s) / most_share_of_time, 10);
    follower->problems_heard = progress->problems_done;
    progress_erase(progress);
    follower->listener->hear(follower->listener->context, job.json);
    reply_free(&job);
}

static void tick(void *context)
{
    struct follower *follower = context;
    double start_s = clock_monotonic_s();
    if (follower->listener && start_s >= follower->next_look_s) {
        if (!follower->has_bar)
            progress_ask_counts(&follower->progress);
        if (follower->progress.problems_done > follower->problems_heard)
            tell_listener(follower);
        follower->next_look_s = fmax(follower->next_look_s, start_s + look_every_s);
    }
    if (follower->has_bar)
        progress_tick(&follower->progress);
}

bool job_follow(struct cli *cli, struct reply *job, bool owned, struct error *error)
{
    return job_follow_with(cli, job, owned, NULL, error);
}

bool job_follow_with(struct cli *cli, struct reply *job, bool owned,
                     const struct job_listener *listener, struct error *error)
{
    int64_t id = reply_id(job->json);
    struct follower follower = {0};
    follower.has_bar =
        progress_begin(&follower.progress, cli->api, job->json) && !cli_switch(cli, "json");
    follower.listener = follower.progress.problems > 1 ? listener : NULL;
    struct call call = {.patience_s = INFINITY, .tick = tick, .context = &follower};
    bool ok = await_end(cli, &call, job, error);
    progress_end(&follower.progress);
    if (!ok && owned && interrupt_level() == 1)
        return job_cancel(cli, id, job, error) &&
               await_end(cli, &(struct call){.interrupts_borne = 1}, job, error);
    if (!ok && error->code == ERROR_UNAVAILABLE && cli->local.process.pid == 0)
        error_set(error, ERROR_UNAVAILABLE, NULL,
                  "lost the daemon at %s\nJob %" PRId64
                  " goes on when the daemon is back: hone jobs %" PRId64 " --watch",
                  api_url(cli->api), id, id);
    return ok;
}
