#include "clients/cli/follow.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <unistd.h>

#include "clients/cli/interrupt.h"
#include "clients/cli/progress.h"
#include "clients/cli/reply.h"
#include "tuner/base/json_read.h"
#include "tuner/base/json_write.h"
#include "tuner/base/text.h"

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

bool job_follow(struct cli *cli, struct reply *job, bool owned, struct error *error)
{
    int64_t id = reply_id(job->json);
    struct progress progress;
    struct call call = {.patience_s = INFINITY, .context = &progress};
    if (progress_begin(&progress, cli->api, job->json) && !cli_switch(cli, "json"))
        call.tick = progress_tick;
    bool ok = await_end(cli, &call, job, error);
    progress_end(&progress);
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
