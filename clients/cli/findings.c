#include "clients/cli/findings.h"

#include <stdarg.h>
#include <string.h>

#include "clients/cli/reply.h"
#include "clients/cli/table.h"
#include "tuner/base/json_write.h"
#include "tuner/base/text.h"

static const struct {
    const char *name, *conclusion;
    enum style style;
} healths[] = {
    [HEALTH_OK] = {"ok", "hone can tune here", STYLE_GOOD},
    [HEALTH_ABSENT] = {"absent", "hone can tune here", STYLE_DIM},
    [HEALTH_WARNING] = {"warning", "hone can tune here, but read the warnings", STYLE_WARNING},
    [HEALTH_FAILED] = {"failed", "hone cannot tune here until the failures are mended", STYLE_BAD},
};

void findings_add(const struct findings *findings, const char *check, enum health health,
                  const char *fix, const char *format, ...)
{
    char message[2048];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    cJSON *finding = json_put_object(findings->list, NULL);
    json_put_string(finding, "device", findings->device);
    json_put_string(finding, "check", check);
    json_put_string(finding, "status", healths[health].name);
    json_put_string(finding, "message", message);
    json_put_string(finding, "fix", health == HEALTH_OK ? NULL : fix);
}

static enum health health_of(const cJSON *finding)
{
    enum health health = HEALTH_OK;
    while (health < HEALTH_FAILED &&
           strcmp(reply_text(finding, "status"), healths[health].name) != 0)
        health++;
    return health;
}

static bool is_about(const cJSON *finding, const char *device)
{
    return strcmp(reply_text(finding, "device"), device) == 0;
}

enum health findings_worst(const cJSON *list, const char *device)
{
    enum health worst = HEALTH_OK;
    const cJSON *finding = NULL;
    cJSON_ArrayForEach (finding, list)
        if ((!device || is_about(finding, device)) && health_of(finding) > worst)
            worst = health_of(finding);
    return worst;
}

static void print_table(const cJSON *list)
{
    static const struct column columns[] = {
        {"DEVICE", false}, {"CHECK", false}, {"STATUS", false}, {"FOUND", false}};
    struct table table = {.columns = columns, .column_count = LENGTH(columns)};
    const cJSON *finding = NULL;
    cJSON_ArrayForEach (finding, list) {
        const char *fix = reply_text(finding, "fix");
        table_cell(&table, STYLE_NAME, "%s", reply_text(finding, "device"));
        table_cell(&table, STYLE_PLAIN, "%s", reply_text(finding, "check"));
        table_cell(&table, healths[health_of(finding)].style, "%s", reply_text(finding, "status"));
        table_cell(&table, STYLE_PLAIN, "%s%s%s", reply_text(finding, "message"),
                   *fix ? ". Fix: " : "", fix);
    }
    table_print(&table);
}

/* A finding about the machine bears on every device. */
void findings_print(const cJSON *list)
{
    enum health machine = findings_worst(list, "");
    const cJSON *finding = NULL;
    print_table(list);
    putchar('\n');
    cJSON_ArrayForEach (finding, list) {
        const char *device = reply_text(finding, "device");
        if (!*device || (finding->next && is_about(finding->next, device)))
            continue;
        enum health own = findings_worst(list, device), health = own > machine ? own : machine;
        say(stdout, health <= HEALTH_ABSENT ? STYLE_GOOD : healths[health].style, "%s: %s.\n",
            device, healths[health].conclusion);
    }
}
