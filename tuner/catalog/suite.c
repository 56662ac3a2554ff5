#include "tuner/catalog/suite.h"

#include <ctype.h>
#include <stdlib.h>

#include "tuner/base/json_write.h"

enum { MAX_REQUESTS = 256 };

static const char *const suite_keys[] = {"name",           "description", "requests",
                                         "measures_peaks", "$schema",     NULL};

static bool load_name(const struct manifest *manifest, const cJSON *json, struct suite *suite)
{
    const char *name = json_require_string(json, "name", "\"my-suite\"", manifest->error);
    if (!name)
        return false;
    const char *end = name;
    while (isalnum((unsigned char)*end) || *end == '-' || *end == '_')
        end++;
    return (*name && !*end && text_copy(suite->name, sizeof suite->name, name)) ||
           fail_mismatch(manifest->error, json_member(json, "name"), "name",
                         "a short name of letters, digits, - and _");
}

static bool load_requests(const struct manifest *manifest, const cJSON *json, struct suite *suite)
{
    const cJSON *list = json_require(json, "requests", "[{\"op\": ...}]", manifest->error);
    if (!list || !manifest_list(manifest, list, MAX_REQUESTS))
        return false;
    for (const cJSON *item = list->child; item; item = item->next)
        if (!cJSON_IsString(json_member(item, "op")))
            return fail(manifest->error, ERROR_INVALID, "requests",
                        "requests: each must be an object with an \"op\"");
    char *text = json_print(cJSON_Duplicate(list, true), manifest->error);
    suite->requests = text ? arena_text(manifest->arena, text, manifest->error) : NULL;
    free(text);
    return suite->requests != NULL;
}

const struct suite *suite_load(const struct manifest *manifest, const cJSON *json)
{
    struct suite *suite = arena_array(manifest->arena, 1, sizeof *suite, manifest->error);
    bool ok = suite && json_only_keys(json, suite_keys, manifest->error) &&
              load_name(manifest, json, suite) &&
              manifest_text(manifest, json, "description", &suite->description) &&
              json_boolean(json_member(json, "measures_peaks"), "measures_peaks",
                           &suite->measures_peaks, manifest->error) &&
              load_requests(manifest, json, suite);
    return ok ? suite : NULL;
}
