/* POST /jobs/ID/step, through which a client runs a job's trials. */
#include <math.h>

#include "daemon/http/route.h"
#include "daemon/store/job_store.h"

static const char *const result_keys[] = {"step", "status", "time_us", "metric", "message", NULL};

/* The next step usually comes within the first time, which is too short to hold up an HTTP thread.
 * After the second, the client is told to ask again. */
static const double quick_wait_s = 0.002, longest_wait_s = 1;
/* An export takes times within these bounds. */
static const double least_figure = 1e-6, greatest_figure = 1e12;

static bool read_result(const cJSON *json, struct step_result *result, struct error *error)
{
    const char *key = json_member(json, "metric") ? "metric" : "time_us";
    int status = TRIAL_OK;
    *result = (struct step_result){.figure = NAN, .message = ""};
    bool ok =
        json_only_keys(json, result_keys, error) &&
        json_integer(json_member(json, "step"), "step", 1, JSON_MAX_INTEGER, &result->step,
                     error) &&
        json_choice(json_member(json, "status"), "status", trial_status_names, &status, error) &&
        json_real(json_member(json, key), key, least_figure, greatest_figure, &result->figure,
                  error) &&
        json_string(json_member(json, "message"), "message", &result->message, error);
    result->status = (enum trial_status)status;
    return ok;
}

/* A result that is given twice counts once, so this may be called again on a thread of its own. */
bool post_step(const struct http_request *request, struct http_reply *reply, struct error *error)
{
    struct scheduler *scheduler = request->service->scheduler;
    struct client_runner *runner = scheduler_client_runner(scheduler, request->id);
    if (!runner && scheduler_has(scheduler, request->id))
        return fail(error, ERROR_INVALID, NULL, "honed runs this job's trials itself");
    if (!runner)
        return store_job(request->service->node->store, request->id, NULL, NULL, error) &&
               (reply->printed_json = allocated(strdup("{\"do\":\"end\"}"), error));
    struct step_result result;
    cJSON *json = json_parse_object(request->body, request->body_length, "the body", error);
    bool ok = json && read_result(json, &result, error) &&
              client_runner_exchange(runner, &result,
                                     request->is_on_http_thread ? quick_wait_s : longest_wait_s,
                                     &reply->printed_json, error);
    cJSON_Delete(json);
    client_runner_free(runner);
    if (!ok || reply->printed_json)
        return ok;
    return request->is_on_http_thread
               ? fail(error, ERROR_BUSY, NULL, "no step is ready")
               : (reply->printed_json = allocated(strdup("{\"do\":\"wait\"}"), error)) != NULL;
}
