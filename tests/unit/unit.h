/* cmocka with the headers that it needs first, and the assertions that it lacks. */
#pragma once

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

/* hone has a macro of this name too. */
#undef fail

#define TEST(name) static void name(void **state __attribute__((unused)))

#define assert_that(condition, ...)                                                                \
    do {                                                                                           \
        if (!(condition)) {                                                                        \
            print_error(__VA_ARGS__);                                                              \
            print_error("\n");                                                                     \
            _fail(__FILE__, __LINE__);                                                             \
            __builtin_unreachable();                                                               \
        }                                                                                          \
    } while (0)

#define assert_contains(text, part)                                                                \
    assert_that(strstr(text, part), "\"%s\" does not contain \"%s\"", text, part)

/* `tolerance` is a share of `expected`. */
#define assert_near(actual, expected, tolerance)                                                   \
    assert_that(fabs((double)(actual) - (expected)) <= fabs((double)(expected)) * (tolerance),     \
                "%g is not near %g", (double)(actual), (double)(expected))
