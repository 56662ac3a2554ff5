#include <stdlib.h>

#include "tuner/base/json_read.h"
#include "tuner/base/json_write.h"

#include "tests/unit/unit.h"

static void assert_prints(cJSON *document, const char *expected)
{
    struct error error;
    char *text = json_print(document, &error);
    assert_string_equal(text, expected);
    free(text);
}

TEST(test_any_number_is_written_as_strict_json)
{
    cJSON *list = cJSON_CreateArray();
    json_put_real(list, NULL, NAN);
    json_put_real(list, NULL, -INFINITY);
    json_put_real(list, NULL, 0.1 + 0.2);
    json_put_real(list, NULL, 1234567.8);
    json_put_real(list, NULL, 1e300);
    json_put_integer(list, NULL, JSON_MAX_INTEGER);
    json_put_integer(list, NULL, 1000000000000000);
    assert_prints(list, "[null,null,0.3,1234568,1e+300,9007199254740991,1000000000000000]");
}

TEST(test_any_bytes_are_written_as_utf8)
{
    cJSON *list = cJSON_CreateArray();
    json_put_string(list, NULL, "caf\xc3\xa9 \xff\"\n\xe2\x82");
    assert_prints(list, "[\"caf\xc3\xa9 ?\\\"\\n?"
                        "?\"]");
}

TEST(test_a_document_that_lost_a_member_is_not_printed)
{
    cJSON *object = cJSON_CreateObject(), *list = json_put_list(object, "list");
    json_put_integer(list, NULL, 1);
    json_put(list, NULL, NULL); /* as when memory runs out */
    json_put_integer(list, NULL, 3);
    struct error error;
    assert_null(json_print(object, &error));
    assert_string_equal(error.message, "out of memory");
}

TEST(test_brackets_and_escapes_inside_strings_are_only_text)
{
    static const char text[] = "{\"a\": \"[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[\\\" \\\\u0000\"}";
    struct error error;
    cJSON *json = json_parse_object(text, strlen(text), "it", &error);
    assert_that(json, "%s", error.message);
    cJSON_Delete(json);
}

TEST(test_a_syntax_error_gives_its_line_and_column)
{
    static const char text[] = "{\n  \"a\": 1,\n  \"b\": nope\n}";
    struct error error;
    assert_null(json_parse_object(text, strlen(text), "it", &error));
    assert_contains(error.message, "line 3, column 8");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_any_number_is_written_as_strict_json),
        cmocka_unit_test(test_any_bytes_are_written_as_utf8),
        cmocka_unit_test(test_a_document_that_lost_a_member_is_not_printed),
        cmocka_unit_test(test_brackets_and_escapes_inside_strings_are_only_text),
        cmocka_unit_test(test_a_syntax_error_gives_its_line_and_column),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
