#include <inttypes.h>

#include "tuner/base/rng.h"
#include "tuner/space/expr.h"

#include "tests/unit/unit.h"

static const struct scope scope = {.names = {"n", "tile", "vector", "minimum"}, .count = 4};
static const struct value slots[] = {{100, ""}, {8, ""}, {0, "float4"}, {3, ""}};

/* Returns the values with spaces between them, or the error, in a message. */
static struct error evaluate(const char *text)
{
    struct arena arena = {0};
    struct error result = {0};
    struct value values[8];
    size_t count = 0;
    const struct expr *expr = expr_parse(&arena, text, &scope, &result);
    bool ok = expr && expr_values(expr, slots, values, LENGTH(values), &count, &result);
    for (size_t i = 0; ok && i < count; i++) {
        text_append(result.message, sizeof result.message, "%s%s", i ? " " : "", values[i].name);
        if (!value_is_name(&values[i]))
            text_append(result.message, sizeof result.message, "%" PRId64, values[i].number);
    }
    arena_free(&arena);
    return result;
}

TEST(test_expressions_give_what_python_gives)
{
    static const char *const cases[][2] = {
        {"1 + 2 * 3 - 4", "3"},
        {"10 - 3 - 2", "5"},
        {"2 ** 3 ** 2", "512"},
        {"-2 ** 2", "-4"},
        {"2 * -3", "-6"},
        {"-7 // 2", "-4"},
        {"-7 % 3", "2"},
        {"7 % -3", "-2"},
        {"n // tile * tile", "96"},
        {"ceil_div(n, tile)", "13"},
        {"ceil_div(-7, 2)", "-3"},
        {"1 < tile <= 8 < n", "1"},
        {"3 > 2 > 2", "0"},
        {"tile != 8", "0"},
        {"n >= 100", "1"},
        {"not tile == 4", "1"},
        {"0 or tile", "8"},
        {"n and tile", "8"},
        {"1 or 0 and 0", "1"},
        {"0 and 1 // 0", "0"},
        {"1 if tile > 4 else 1 // 0", "1"},
        {"1 if 0 else 2 if 0 else 3", "3"},
        {"tile in [4, 8]", "1"},
        {"tile not in (4, 8,)", "0"},
        {"n in range(0, 10 ** 18, 5)", "1"},
        {"n in range(1, 200, 2)", "0"},
        {"n in range(100)", "0"},
        {"min(n, tile, 9)", "8"},
        {"max([1, 2] + [minimum])", "3"},
        {"vector == 'float4'", "1"},
        {"vector == 0", "0"},
        {"vector in [\"float\", 'float2']", "0"},
        {"True + True", "2"},
        {"range(3)", "0 1 2"},
        {"range(9, 0, -4)", "9 5 1"},
        {"[1] + range(tile, 20, tile)", "1 8 16"},
        {"[]", ""},
        {"['a', vector] if n else [1]", "a float4"},
        {"2 ** 62", "4611686018427387904"},
        {"n / 8", "12.5"},
        {"n / 4 == 25 && !(n < 0.5) || 0", "1"},
        {"n & 3 == 0", "1"},
        {"1 << 2 + 1 | 0x10 ^ 1", "25"},
        {"-7 >> 1", "-4"},
        {"max([2 ** i for i in range(6) if i != 5])", "16"},
        {"max([2 for if in range(3) if 1])", "2"},
    };
    for (size_t i = 0; i < LENGTH(cases); i++) {
        struct error result = evaluate(cases[i][0]);
        assert_that(strcmp(result.message, cases[i][1]) == 0, "%s gives %s", cases[i][0],
                    result.message);
    }
}

TEST(test_a_fault_is_named_with_its_column)
{
    static const char *const cases[][2] = {
        {"n % tiel", "column 5 of \"n % tiel\": unknown name \"tiel\": did you mean \"tile\"?"},
        {"n / 0", "divides by zero"},
        {"n ? 1 : 2", "a if condition else b"},
        {"[i * n for i in range(3)]", "no variable but its own"},
        {"n = 1", "column 3"},
        {"", "expected a value"},
        {"(n", "expected \")\""},
        {"[1 2]", "expected \",\" or \"]\""},
        {"range(1.5)", "whole"},
        {"1 if n", "expected \"else\""},
        {"[1] * 2", "a list cannot stand here"},
        {"n in 3", "needs a list"},
        {"[1] if n else 2", "both sides"},
        {"[[1]]", "a list cannot"},
        {"ceil_div(1)", "cannot take 1 arguments"},
        {"'a", "quotes"},
        {"99999999999999999999", "64 bits"},
        {"n // 0", "divides by zero"},
        {"2 ** 63", "64 bits"},
        {"2 ** 62 * 2", "64 bits"},
        {"(-2) ** 63 // -1", "64 bits"},
        {"2 ** -1", "negative"},
        {"vector + 1", "a name as a number"},
        {"range(0, 9, 0)", "step is 0"},
        {"range(10 ** 18)", "more than 8 values"},
        {"max(range(10 ** 18))", "too long"},
        {"min([])", "empty"},
    };
    for (size_t i = 0; i < LENGTH(cases); i++) {
        struct error result = evaluate(cases[i][0]);
        assert_contains(result.message, cases[i][1]);
    }
}

TEST(test_deep_nesting_is_refused)
{
    static const char *const openers[] = {"(", "[", "-", "not ", "2**", "1 if 1 else ", "min("};
    for (size_t i = 0; i < LENGTH(openers); i++) {
        char text[1900] = "";
        while (text_append(text, sizeof text, "%s", openers[i]))
            continue;
        struct error result = evaluate(text);
        assert_contains(result.message, "nested too deeply");
    }
}

TEST(test_division_and_remainder_agree_for_every_sign)
{
    struct rng rng = {1};
    for (int i = 0; i < 2000; i++) {
        int a = (int)rng_below(&rng, 201) - 100, b = (int)rng_below(&rng, 20) - 10;
        b += b >= 0;
        char text[96], expected[96];
        text_format(text, sizeof text, "[%d // %d, %d %% %d, ceil_div(%d, %d)]", a, b, a, b, a, b);
        int down = (int)floor((double)a / b);
        text_format(expected, sizeof expected, "%d %d %d", down, a - down * b,
                    (int)ceil((double)a / b));
        struct error result = evaluate(text);
        assert_string_equal(result.message, expected);
    }
}

TEST(test_a_constraint_that_cannot_be_evaluated_does_not_hold)
{
    struct arena arena = {0};
    struct error error;
    const struct expr *expr = expr_parse(&arena, "minimum % (tile - 8) == 0", &scope, &error);
    assert_false(expr_holds(expr, slots));
    assert_int_equal(expr_slots(expr), 0xa);
    arena_free(&arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_expressions_give_what_python_gives),
        cmocka_unit_test(test_a_fault_is_named_with_its_column),
        cmocka_unit_test(test_deep_nesting_is_refused),
        cmocka_unit_test(test_division_and_remainder_agree_for_every_sign),
        cmocka_unit_test(test_a_constraint_that_cannot_be_evaluated_does_not_hold),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
