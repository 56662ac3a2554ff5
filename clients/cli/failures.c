#include "clients/cli/failures.h"

#include <inttypes.h>
#include <string.h>

#include "clients/cli/reply.h"
#include "clients/cli/terminal.h"
#include "tuner/base/json_read.h"
#include "tuner/base/text.h"

enum { MOST_SHOWN = 5, MOST_LINES = 12 };

struct shown {
    char kinds[MOST_SHOWN][2 * NAME_SIZE];
    size_t count;
    double unseen; /* failed trials that have not come by yet */
};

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

static void show_if_new(struct shown *shown, const cJSON *trial)
{
    const char *status = reply_text(trial, "status"), *kernel = reply_text(trial, "kernel");
    if (!is_failure(status) || shown->count == MOST_SHOWN)
        return;
    shown->unseen--;
    char *kind = shown->kinds[shown->count];
    text_format(kind, sizeof *shown->kinds, "%s %s", kernel, status);
    for (size_t i = 0; i < shown->count; i++)
        if (strcmp(shown->kinds[i], kind) == 0)
            return;
    shown->count++;
    putchar('\n');
    say(stdout, STYLE_BAD, "%s", status);
    say(stdout, STYLE_PLAIN, ": %s %s, for %s\n", kernel,
        label_value(json_member(trial, "config")).text,
        label_problem(json_member(trial, "problem")).text);
    print_message(reply_text(trial, "message"));
}

void failures_print(struct api *api, const cJSON *job)
{
    struct shown shown = {.unseen = count_failures(job)};
    char path[256];
    text_format(path, sizeof path, "/jobs/%" PRId64 "/trials", reply_id(job));
    while (*path == '/' && shown.unseen > 0 && shown.count < MOST_SHOWN) {
        struct reply page;
        struct error ignored;
        api_call(api, &(struct call){.path = path, .interrupts_borne = 1}, &page, &ignored);
        const cJSON *trials = json_member(page.json, "trials"), *trial = NULL;
        cJSON_ArrayForEach (trial, trials)
            show_if_new(&shown, trial);
        text_copy(path, sizeof path, reply_text(page.json, "next"));
        reply_free(&page);
    }
}
