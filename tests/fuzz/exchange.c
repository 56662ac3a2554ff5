/* A client runs a whole job's trials on a real server. Each line of the input is the body of one
 * POST /jobs/ID/step, in which a $ stands for the number of the open step. After the last, the
 * results are honest. */
#include <stdlib.h>

#include "tests/fuzz/fuzz.h"
#include "tuner/base/file.h"
#include "tuner/base/json_read.h"

static const char job[] =
    "{\"op\": \"sort\", \"n\": 9, \"device\": \"cpu\", \"samples\": 3, \"wait\": false}";

/* libFuzzer's functions take no context. */
static char *token;

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
    (void)argc, (void)argv;
    struct error error;
    fuzz_start_server();
    require_success(token = file_read("state/token", 1024, &(size_t){0}, &error), &error);
    token[strcspn(token, "\n")] = '\0';
    return 0;
}

/* Returns the reply's JSON, which the caller deletes. */
static cJSON *ask(const char *method, const char *path, const char *body)
{
    char *request = NULL;
    require(asprintf(&request,
                     "%s %s HTTP/1.0\r\nAuthorization: Bearer %s\r\nContent-Length: %zu\r\n\r\n%s",
                     method, path, token, strlen(body), body) > 0);
    char *reply = fuzz_converse(request), *text = strstr(reply, "\r\n\r\n");
    require(text && reply[strlen("HTTP/1.0 ")] != '5');
    require_json(text + 4);
    cJSON *json = cJSON_Parse(text + 4);
    free(reply);
    free(request);
    return json;
}

static bool has_text(const cJSON *json, const char *key, const char *wanted)
{
    const char *text = cJSON_GetStringValue(json_member(json, key));
    return text && strcmp(text, wanted) == 0;
}

static void run_trials(const char *path, char *lines)
{
    char body[4200] = "{}";
    for (double step = 1;;) {
        cJSON *reply = ask("POST", path, body);
        bool has_ended = has_text(reply, "do", "end");
        step = json_member(reply, "step") ? json_member(reply, "step")->valuedouble : step;
        cJSON_Delete(reply);
        if (has_ended)
            return;
        const char *line = lines ? strsep(&lines, "\n") : "{\"step\": $, \"time_us\": 2000}";
        const char *mark = strchr(line, '$');
        if (mark)
            text_format(body, sizeof body, "%.*s%.0f%s", (int)(mark - line), line, step, mark + 1);
        else
            text_copy(body, sizeof body, line);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char path[64], *lines = fuzz_text(data, size);
    cJSON *json = ask("POST", "/bench?client=true", job);
    require(json_member(json, "id"));
    double id = json_member(json, "id")->valuedouble;
    cJSON_Delete(json);
    text_format(path, sizeof path, "/jobs/%.0f/step", id);
    run_trials(path, lines);
    text_format(path, sizeof path, "/jobs/%.0f?wait=true", id);
    json = ask("GET", path, "");
    require(has_text(json, "state", "done"));
    const cJSON *best = json_member(json_first(json_member(json, "results")), "best");
    require(!best || cJSON_GetNumberValue(json_member(best, "time_us")) > 0);
    cJSON_Delete(json);
    cJSON_Delete(ask("GET", "/best?op=sort&n=9&device=cpu", ""));
    free(lines);
    return 0;
}
