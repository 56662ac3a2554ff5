/* Random expressions, written as C and compiled, against the evaluator. */
#include <dlfcn.h>
#include <inttypes.h>

#include "tuner/base/rng.h"
#include "tuner/export/formula.h"

#include "tests/unit/scratch.h"

enum { EXPRESSIONS = 400, DEPTH = 3, TEXT_SIZE = 8192 };

static const struct scope scope = {.names = {"tile", "vector", "m", "n"}, .count = 4};
static const int64_t sizes[] = {-7, -1, 0, 1, 2, 3, 8, 100, INT64_C(1) << 40};

/* X stands for a value, and L for a list. */
static const char *const leaves[] = {"m", "n", "m", "n", "m", "n", "tile", "0", "2", "(-3)"};
static const char *const values[] = {
    "(X + X)",      "(X - X)",      "(X * X)",        "(X // X)",
    "(X % X)",      "(X ** X)",     "(-X)",           "ceil_div(X, X)",
    "(not X)",      "(X and X)",    "(X or X)",       "(X if X else X)",
    "(X < X <= X)", "(X == X)",     "(X != X > X)",   "(X >= X in L)",
    "(X in L)",     "(X not in L)", "min(X, X)",      "max(X, X, X)",
    "min(L)",       "max(L)",       "(X and vector)", "((vector if X else 'int2') == 'float4')"};
static const char *const lists[] = {"[X, X]",         "range(X)",    "range(X, X)",
                                    "range(X, X, X)", "([X] + [X])", "([X] if X else range(X))"};

static void invent(char *text, const char *form, int depth, struct rng *rng)
{
    for (; *form; form++) {
        if (*form == 'L')
            invent(text, lists[rng_below(rng, LENGTH(lists))], depth, rng);
        else if (*form != 'X')
            text_append(text, TEXT_SIZE, "%c", *form);
        else if (depth == 0 || (depth < DEPTH && rng_below(rng, 2)))
            text_append(text, TEXT_SIZE, "%s", leaves[rng_below(rng, LENGTH(leaves))]);
        else
            invent(text, values[rng_below(rng, LENGTH(values))], depth - 1, rng);
    }
}

static void *compile(void **state, const struct expr *const *exprs, const struct value *slots)
{
    struct formula_scope known = {slots, 2, 2};
    char path[PATH_MAX], command[2 * PATH_MAX];
    text_format(path, sizeof path, "%s/formulas.c", (char *)*state);
    FILE *out = fopen(path, "w");
    assert_that(out, "cannot write %s", path);
    fprintf(out, "%s\nint compute(int which, const long *dim, long *result) {\n", formula_support);
    fputs("int fault = 0;\nswitch (which) {\n", out);
    for (size_t i = 0; i < EXPRESSIONS; i++) {
        fprintf(out, "case %zu: *result = ", 2 * i);
        formula_write(out, exprs[i], &known);
        fprintf(out, "; break;\ncase %zu: *result = ", 2 * i + 1);
        formula_write_truth(out, exprs[i], &known);
        fputs("; break;\n", out);
    }
    fputs("}\nreturn !fault;\n}\n", out);
    assert_int_equal(fclose(out), 0);
    text_format(command, sizeof command, "cc -Wall -Werror -shared -fPIC '%s' -o '%s.so'", path,
                path);
    assert_int_equal(system(command), 0); /* NOLINT(cert-env33-c) */
    text_append(path, sizeof path, ".so");
    return dlopen(path, RTLD_NOW);
}

static void test_c_computes_and_fails_as_the_evaluator_does(void **state)
{
    struct value slots[] = {{8, ""}, {0, "float4"}, {0, ""}, {0, ""}};
    const struct expr *exprs[EXPRESSIONS];
    struct arena arena = {0};
    struct error error;
    struct rng rng = {1};
    for (size_t i = 0; i < EXPRESSIONS; i++) {
        char text[TEXT_SIZE] = "";
        invent(text, "X", DEPTH, &rng);
        exprs[i] = expr_parse(&arena, text, &scope, &error);
        assert_that(exprs[i], "%s: %s", text, error.message);
    }
    void *library = compile(state, exprs, slots);
    assert_that(library, "%s", dlerror());
    int (*compute)(int, const int64_t *, int64_t *) = dlsym(library, "compute");
    for (int i = 0; i < EXPRESSIONS; i++) {
        for (size_t shape = 0; shape < LENGTH(sizes) * LENGTH(sizes); shape++) {
            int64_t dim[] = {slots[2].number = sizes[shape / LENGTH(sizes)],
                             slots[3].number = sizes[shape % LENGTH(sizes)]};
            int64_t wanted = 0, got = 0, truth = 0;
            bool ok = expr_integer(exprs[i], slots, &wanted, &error);
            bool holds = compute(2 * i + 1, dim, &truth) && truth;
            assert_that(compute(2 * i, dim, &got) == ok && (!ok || got == wanted) &&
                            holds == expr_holds(exprs[i], slots),
                        "%s at m=%" PRId64 " n=%" PRId64 " gives %" PRId64 ", not %" PRId64,
                        expr_text(exprs[i]), dim[0], dim[1], got, wanted);
        }
    }
    dlclose(library);
    arena_free(&arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(test_c_computes_and_fails_as_the_evaluator_does),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
