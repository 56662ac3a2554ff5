/* The route table and schema/openapi.json say the same. */
#include "tests/unit/unit.h"

#include <ctype.h>
#include <stdlib.h>

#include "daemon/http/route.h"
#include "tuner/base/file.h"

static int read_description(void **state)
{
    struct error error;
    size_t length = 0;
    char *text = file_read(DESCRIPTION, 4 << 20, &length, &error);
    *state = text ? json_parse_object(text, length, DESCRIPTION, &error) : NULL;
    free(text);
    assert_that(*state, "%s", error.message);
    return 0;
}

static int free_description(void **state)
{
    cJSON_Delete(*state);
    return 0;
}

/* GET /jobs/ID is "get" in "/jobs/{id}". */
static const cJSON *operation_of(const cJSON *description, const struct route *route)
{
    char path[128] = "";
    for (const char *at = route->path; *at; at++)
        text_append(path, sizeof path, "%s%c%s", isupper(*at) && !isupper(at[-1]) ? "{" : "",
                    tolower(*at), isupper(*at) && !isupper(at[1]) ? "}" : "");
    const cJSON *operation =
        cJSON_GetObjectItem(json_member(json_member(description, "paths"), path), route->method);
    assert_that(operation, "%s %s is not described", route->method, route->path);
    return operation;
}

static const char *text_of(const cJSON *object, const char *key)
{
    const char *text = cJSON_GetStringValue(json_member(object, key));
    return text ? text : "";
}

static void test_every_route_is_described_and_nothing_else(void **state)
{
    const cJSON *paths = json_member(*state, "paths"), *path = NULL, *operation = NULL;
    cJSON_ArrayForEach (path, paths) {
        cJSON_ArrayForEach (operation, path) {
            size_t rows = 0;
            for (size_t i = 0; i < route_count; i++)
                rows += operation_of(*state, &routes[i]) == operation;
            assert_that(rows == 1, "%s %s has %zu routes", operation->string, path->string, rows);
        }
    }
}

static void add_query_keys(const cJSON *description, const cJSON *operation, cJSON *keys)
{
    const cJSON *shared = json_member(json_member(description, "components"), "parameters"),
                *parameters = json_member(operation, "parameters"), *each = NULL;
    cJSON_ArrayForEach (each, parameters) {
        const char *reference = strrchr(text_of(each, "$ref"), '/');
        const cJSON *parameter = reference ? json_member(shared, reference + 1) : each;
        if (strcmp(text_of(parameter, "in"), "query") == 0)
            cJSON_AddTrueToObject(keys, text_of(parameter, "name"));
    }
}

static void test_the_query_keys_are_those_described(void **state)
{
    for (const struct route *route = routes; route < routes + route_count; route++) {
        if (!route->query_keys)
            continue;
        cJSON *taken = cJSON_CreateObject(), *described = cJSON_CreateObject();
        for (const char *const *key = route->query_keys; *key; key++)
            cJSON_AddTrueToObject(taken, *key);
        add_query_keys(*state, operation_of(*state, route), described);
        assert_that(cJSON_Compare(taken, described, true), "%s %s has other query keys",
                    route->method, route->path);
        cJSON_Delete(taken);
        cJSON_Delete(described);
    }
}

/* An empty first requirement means that the token may be left out. */
static void test_the_routes_that_need_the_token_say_so(void **state)
{
    for (const struct route *route = routes; route < routes + route_count; route++) {
        const cJSON *first = json_first(json_member(operation_of(*state, route), "security"));
        bool described = json_member(first, "token"), needed = route->traits & ROUTE_TOKEN;
        assert_that(described == needed, "%s %s differs", route->method, route->path);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_every_route_is_described_and_nothing_else),
        cmocka_unit_test(test_the_query_keys_are_those_described),
        cmocka_unit_test(test_the_routes_that_need_the_token_say_so),
    };
    return cmocka_run_group_tests(tests, read_description, free_description);
}
