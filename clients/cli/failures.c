#include "clients/cli/failures.h"

#include <inttypes.h>
#include <string.h>

#include "clients/cli/reply.h"
#include "clients/cli/terminal.h"
#include "tuner/base/json_read.h"
#include "tuner/base/text.h"

enum { MOST_SHOWN = 5, MOST_LINES = 12 };

static bool is_failure(const char *status)
{
    return status && strcmp(status, "ok") != 0 && strcmp(status, "skipped") != 0;
}

static double count_failures(const cJSON *job)
{
    const cJSON *results = json_member(job, "results"), *result = NULL, *count = NULL;
    double failures = 0;
    cJSON_ArrayForEach (result, results) {
        const cJSON *counts = json_member(result, "counts");
        cJSON_ArrayForEach (count, counts)
            failures += is_failure(count->string) ? count->valuedouble : 0;
    }
    return failures;
}

static void print_message(const char *message)
{
    for (size_t lines = 0; *message && lines <= MOST_LINES; lines++) {
        int length = (int)strcspn(message, "\n");
        say(stdout, STYLE_PLAIN, "  %.*s\n", length, lines < MOST_LINES ? message : "...");
        message += length + (message[length] != '\0');
    }
}

static void print_failure(const cJSON *trial)
{
    putchar('\n');
    say(stdout, STYLE_BAD, "%s", reply_text(trial, "status"));
    const cJSON *problem = json_member(trial, "problem");
    say(stdout, STYLE_PLAIN, ": %s, for %s\n", label_candidate(trial, problem).text,
        label_problem(problem).text);
    print_message(reply_text(trial, "message"));
}

void failures_print(struct api *api, const cJSON *job)
{
    char path[256], kinds[MOST_SHOWN][2 * NAME_SIZE]; /* A kind is a kernel and a status. */
    size_t shown = 0;
    double unseen = count_failures(job);
    text_format(path, sizeof path, "/jobs/%" PRId64 "/trials", reply_id(job));
    while (*path == '/' && unseen > 0 && shown < MOST_SHOWN) {
        struct reply page;
        struct error ignored;
        api_call(api, &(struct call){.path = path, .interrupts_borne = 1}, &page, &ignored);
        const cJSON *trials = json_member(page.json, "trials"), *trial = NULL;
        cJSON_ArrayForEach (trial, trials) {
            const char *status = reply_text(trial, "status");
            if (!is_failure(status) || shown == MOST_SHOWN)
                continue;
            unseen--;
            text_format(kinds[shown], sizeof *kinds, "%s %s", reply_text(trial, "kernel"), status);
            size_t first = 0;
            while (strcmp(kinds[first], kinds[shown]) != 0)
                first++;
            if (first == shown) {
                print_failure(trial);
                shown++;
            }
        }
        text_copy(path, sizeof path, reply_text(page.json, "next"));
        reply_free(&page);
    }
}
