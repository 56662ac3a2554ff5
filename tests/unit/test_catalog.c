#include "tuner/catalog/catalog.h"
#include "tuner/catalog/kernel_space.h"
#include "tuner/catalog/source.h"

#include "tests/unit/scratch.h"

static const struct facts facts = {{[FACT_CORES] = 4, [FACT_L1_BYTES] = 1000}};

/* JSON is written here with ` for ", and `fields` completes a manifest or an op. */
static struct catalog *load(void **state, const char *file, const char *start, const char *fields)
{
    char text[1024];
    text_format(text, sizeof text, "{`name`: `mine`, %s, %s}", start, fields);
    for (char *quote = text; (quote = strchr(quote, '`'));)
        *quote = '"';
    scratch_write(state, file, text);
    scratch_write(state, "mine.c", "int uses = TILE + A + B + V;\n");
    struct error error;
    struct catalog *catalog = catalog_load((const char *[]){TEST_KERNELS, *state, NULL}, &error);
    assert_that(catalog, "%s", error.message);
    return catalog;
}

static struct catalog *load_kernel(void **state, const char *fields)
{
    return load(state, "mine.json", "`op`: `twice`, `source`: `mine.c`", fields);
}

static void assert_fault(struct catalog *catalog, const char *file, const char *message)
{
    assert_that(catalog->fault_count == 1, "no fault for: %s", message);
    assert_contains(catalog->faults[0].error.message, file);
    assert_contains(catalog->faults[0].error.message, message);
    assert_non_null(catalog_kernel(catalog, "spin", NULL, NULL));
    catalog_free(catalog);
}

TEST(test_a_fault_in_a_manifest_names_the_file_and_the_field)
{
    static const char *const cases[][2] = {
        {"`knob`: {}", "did you mean \"knobs\""},
        {"`knobs`: {`tile`: []}", "at least one value"},
        {"`knobs`: {`tile`: [null]}", "a number, a boolean, or up to 95 bytes"},
        {"`knobs`: {`tile`: [`1\\n`]}", "a number, a boolean, or up to 95 bytes"},
        {"`knobs`: {`my tile`: [1]}", "is not a name"},
        {"`knobs`: {`n`: [1]}", "is a dim or an option"},
        {"`knobs`: {`t`: [1]}", "the element type"},
        {"`knobs`: {`min`: [1]}", "has a meaning"},
        {"`knobs`: {`a`: [1], `b`: `range(a)`}", "knobs: b: column 7"},
        {"`knobs`: {`a`: [`x`]}, `runtime`: [`a`]", "must be integers"},
        {"`knobs`: {`tile`: [1]}, `runtime`: [`tiel`]", "runtime: unknown knob"},
        {"`knobs`: {`tile`: [1]}, `default`: {`tile`: 2}", "one of the knob's values"},
        {"`knobs`: {`tile`: [1]}, `constraints`: [1, `n % tiel`]", "constraints[1]: column 5"},
        {"`let`: [1]", "an object"},
        {"`let`: {`a`: `b`, `b`: 1}", "let: a: column 1"},
        {"`let`: {`a`: `a + 1`}", "let: a: column 1"},
        {"`let`: {`a`: 1.5}", "let: \"a\" must be a whole number or an expression"},
        {"`let`: {`n`: 1}", "let: \"n\" is already a variable"},
        {"`let`: {`a`: 1}, `knobs`: {`a`: [1]}", "let: \"a\" is already a variable"},
        {"`let`: {`if`: 1}", "has a meaning"},
        {"`let`: {`small`: `n < 9`}, `constraints`: [`smal`]", "did you mean \"small\""},
        {"`let`: {`x`: `2 * b`}, `knobs`: {`a`: [1], `b`: [1]}, `default`: {`a`: `x`}",
         "\"x\" reads \"b\", which has no value yet"},
        {"`let`: {`x`: `tile + 1`}, `knobs`: {`tile`: `[x]`}", "\"x\" reads \"tile\""},
        {"`let`: {`x`: `2 * idle`}, `knobs`: {`idle`: [1]}", "\"idle\" is not used"},
        {"`let`: {`a`: `n+n+n+n`, `b`: `a+a+a+a`, `c`: `b+b+b+b`, `d`: `c+c+c+c`, `e`: `d+d+d+d`}",
         "written out, an expression may have at most 2000"},
        {"// a `quote {\n  `knobs`: /* no */ {}", "line 2, column 12"},
        {"`hints`: {}", "a list"},
        {"`hints`: [4]", "hints[0]: \"hint\" must be an object"},
        {"`hints`: [{`if`: `n > 1`}]", "hints[0]: \"config\" is missing"},
        {"`hints`: [{`config`: [1]}]", "an object"},
        {"`knobs`: {`tile`: [1]}, `hints`: [{`tile`: 1}]", "hints[0]: unknown field \"tile\""},
        {"`knobs`: {`tile`: [1]}, `hints`: [{`config`: {}}, {`config`: {`tiel`: 1}}]",
         "hints[1]: config: unknown knob"},
        {"`knobs`: {`tile`: [1]}, `hints`: [{`config`: {`tile`: 2}}]", "one of the knob's values"},
        {"`hints`: [{`if`: `n % tiel`, `config`: {}}]", "hints[0]: if: column 5"},
        {"`work_bytes`: `[1]`", "is a list"},
        {"`dtypes`: [`c64`]", "choose from f32, f64, i32"},
        {"`knobs`: {`tiel`: [1]}", "knobs: \"tiel\" is not used"},
        {"`knobs`: {`uses`: [1]}", "add \"macros\": \"as_spelt\""},
        {"`knobs`: {`tile`: [1]}, `macros`: `as_spelt`", "take \"macros\" out"},
        {"`knobs`: {`tile`: [1], `Tile`: [1]}", "both be the macro TILE"},
        {"`knobs`: {`a`: `range(3, 1)`}", "is empty"},
        {"`knobs`: {`a`: `range(5000)`}", "more than 4096 values"},
        {"`knobs`: {`a`: [1, 2]}, `constraints`: [`a > 2`]", "constraints[0]: no config meets"},
        {"`knobs`: {`a`: `range(9)`, `b`: [2, 4]}, `constraints`: [`a > b`, `n > 5`, `a < 3`, `b > "
         "0`]",
         "constraints[2]: no config meets \"a < 3\" as well as"},
        {"`device`: `cuda`, `launches`: [{`entry`: `e`, `args`: [`totl`]}]",
         "did you mean \"total\""},
        {"`files`: {`../mine.c`: ``}", "not a name inside its folder"},
        {"`device`: `gpu`", "did you mean \"cpu\""},
    };
    for (size_t i = 0; i < LENGTH(cases); i++)
        assert_fault(load_kernel(state, cases[i][0]), "mine.json", cases[i][1]);
    assert_fault(load(state, "mine.json", "`op`: `twice`", "`source`: `gone.c`"), "mine.json",
                 "gone.c: No such file");
}

TEST(test_a_fault_in_an_op_names_the_file_and_the_field)
{
    static const char *const cases[][2] = {
        {"`args`: []", "\"dims\" is missing"},
        {"`dims`: {`w`: `h`, `h`: `w`}", "in a circle"},
        {"`dims`: {`w`: `x`}, `let`: {`x`: `w + 1`}", "in a circle"},
        {"`dims`: {}, `let`: {`x`: `awkward`}, `flops`: `x`", "\"x\" reads \"awkward\""},
        {"`dims`: {`samples`: null}", "dims: \"samples\" already has a meaning"},
        {"`dims`: {}, `options`: {`t`: 1}", "the element type"},
        {"`dims`: {}, `args`: [{`name`: `work`, `type`: `T`, `value`: 1}]", "\"work\" already"},
        {"`dims`: {}, `args`: []", "nothing can be checked"},
        {"`dims`: {}, `args`: [{`name`: `x`, `type`: `flot`}]", "did you mean \"float\""},
        {"`dims`: {}, `args`: [{`name`: `x`, `type`: `T`, `count`: 1}]", "args[0]: give either"},
    };
    for (size_t i = 0; i < LENGTH(cases); i++)
        assert_fault(load(state, "op.json", "`reference`: `mine.c`", cases[i][0]), "op.json",
                     cases[i][1]);
}

/* Returns the space of load_kernel's kernel, for n = 10. */
static struct kernel_space *space_of(const struct catalog *catalog,
                                     const struct overrides *overrides, struct error *error)
{
    assert_that(catalog->fault_count == 0, "%s", catalog->faults[0].error.message);
    const struct kernel *kernel = catalog_kernel(catalog, "mine", NULL, NULL);
    struct problem problem = {kernel->op, TYPE_F64, .dims = {10}};
    return kernel_space_create(kernel, &problem, &facts, overrides, error);
}

/* Expects the default config and the number of configs, or the reason why there is none. */
static void assert_space(void **state, const char *fields, const struct overrides *overrides,
                         const char *expected)
{
    struct catalog *catalog = load_kernel(state, fields);
    struct error result;
    struct kernel_space *space = space_of(catalog, overrides, &result);
    if (space) {
        struct candidate candidate;
        kernel_space_candidate(space, &space->default_point, &candidate);
        text_format(result.message, sizeof result.message, "<%s%s of %zu>",
                    space->is_default ? "" : "not ", config_label(&candidate.config).text,
                    space_count(&space->space, 1000));
    }
    assert_contains(result.message, expected);
    kernel_space_free(space);
    catalog_free(catalog);
}

TEST(test_the_default_config_is_the_legal_one_nearest_to_what_is_asked)
{
    static const char *const cases[][2] = {
        {"`knobs`: {`a`: [3, 1, 2], `b`: [1, 2]}, `constraints`: [`a * b == 2`]", "<a=1 b=2 of 2>"},
        {"`knobs`: {`a`: [1, 2], `b`: [1, 2]}, `constraints`: [`a == b`], `default`: {`b`: 2}",
         "<a=2 b=2 of 2>"},
        {"`knobs`: {`a`: [64, 128, 256]}, `default`: {`a`: `l1_bytes // dtype_bytes`}",
         "<a=128 of 3>"},
        {"`knobs`: {`a`: [4, 8, 16]}, `constraints`: [`a <= n`], `default`: {`a`: 16}",
         "<a=8 of 2>"},
        {"`knobs`: {`a`: [1, 2], `b`: `range(9)`}, `default`: {`a`: 2, `b`: `a * 3`}",
         "<a=2 b=6 of 18>"},
        {"`knobs`: {`v`: [`n`, `float4`]}, `default`: {`v`: `float4`}", "<v=float4 of 2>"},
        {"`knobs`: {`threads`: [0, 2, 2, 4, 8]}", "<threads=2 of 2>"},
        {"`let`: {`x`: `1 + 1`, `y`: `x * x`}, `knobs`: {`a`: `range(9)`}, `default`: {`a`: `y`}",
         "<a=4 of 9>"},
        {"`let`: {`few`: [1, 2], `all`: `few + [4]`}, `knobs`: {`a`: `all`}, "
         "`constraints`: [`a not in few`]",
         "<a=4 of 1>"},
        {"`let`: {`area`: `a * b`}, `knobs`: {`a`: [3, 1, 2], `b`: [1, 2]}, "
         "`constraints`: [`1 < area < 3`, `area == area`]",
         "<a=1 b=2 of 2>"},
        {"`let`: {`best`: `'y' if n > 1 else 'x'`}, `knobs`: {`v`: [`x`, `y`]}, "
         "`default`: {`v`: `best`}",
         "<v=y of 2>"},
        {"`let`: {`wide`: `dtype == 'f64'`}, `knobs`: {`a`: `[2] if wide else [4]`}, "
         "`runtime`: [`a`]",
         "<a=2 of 1>"},
        {"`let`: {`x`: `1 // (n - 10)`}, `constraints`: [`n == 10 or x`]", " of 1>"},
        {"`let`: {`x`: `n + 1`, `y`: 2}, `constraints`: [`x * y < min(x, 3)`]",
         "it needs (n + 1) * 2 < min((n + 1), 3)"},
        {"`knobs`: {`a`: // one `quote, and a {\r\n `[n // 2]`} //\n", "<a=5 of 1>"},
        {"`knobs`: {`threads`: `usual`}", "<threads=1 of 4>"},
        {"`knobs`: {`cores`: [9]}, `constraints`: [`cores == 9`]", "<cores=9 of 1>"},
        {"`constraints`: [`dtype == 'f32'`]", "mine cannot run twice f64 n=10: it needs dtype =="},
        {"`knobs`: {`a`: [3]}, `constraints`: [`a > 0`, `n % a == 0`]",
         "a=3 breaks \"n % a == 0\""},
        {"`knobs`: {`a`: `range(500 * n)`}", "more than 4096 values"},
    };
    for (size_t i = 0; i < LENGTH(cases); i++)
        assert_space(state, cases[i][0], NULL, cases[i][1]);
}

TEST(test_a_hint_changes_the_default_config_and_what_follows_from_it)
{
    static const char *const cases[][2] = {
        {"{`config`: {`a`: 4}}", "a=4 b=8 v=x"},
        {"{`config`: {`b`: `b + a`, `a`: `2 * a`}}", "a=4 b=6 v=x"},
        {"{`config`: {`b`: `100`, `v`: `y`}}", "a=2 b=9 v=y"},
        {"{`if`: `n == 10 and b == 4`, `config`: {`a`: 1}}", "a=1 b=2 v=x"},
        {"{`if`: `b != 4`, `config`: {`a`: 1}}", "none"},
        {"{`config`: {`b`: 1}}", "none"},
        {"{`config`: {`b`: `1 // (n - 10)`}}", "none"},
    };
    for (size_t i = 0; i < LENGTH(cases); i++) {
        char fields[512];
        text_format(fields, sizeof fields,
                    "`knobs`: {`a`: [1, 2, 4], `b`: `range(10)`, `v`: [`x`, `y`]}, "
                    "`constraints`: [`b >= a`], `default`: {`a`: 2, `b`: `2 * a`}, `hints`: [%s]",
                    cases[i][0]);
        struct catalog *catalog = load_kernel(state, fields);
        struct error error;
        struct kernel_space *space = space_of(catalog, NULL, &error);
        struct candidate hinted;
        struct point point = {0};
        bool applies = kernel_space_hint(space, 0, &point);
        kernel_space_candidate(space, &point, &hinted);
        assert_string_equal(applies ? config_label(&hinted.config).text : "none", cases[i][1]);
        assert_int_equal(space_count(&space->space, 1000), 46);
        kernel_space_free(space);
        catalog_free(catalog);
    }
}

TEST(test_overrides_replace_values_and_may_leave_the_default_out)
{
    static const char fields[] = "`knobs`: {`a`: [4, 8]}, `default`: {`a`: 8}";
    static const struct value values[] = {{5, ""}, {9, ""}, {8, ""}};
    assert_space(state, fields, &(struct overrides){&(struct override){"a", values, 3, NULL}, 1},
                 "<a=8 of 3>");
    assert_space(state, fields, &(struct overrides){&(struct override){"a", values, 2, NULL}, 1},
                 "<not a=9 of 2>");
}

static struct digest digest_with(void **state, const char *fields)
{
    struct catalog *catalog = load_kernel(state, fields);
    struct digest digest = catalog_kernel(catalog, "mine", NULL, NULL)->digest;
    catalog_free(catalog);
    return digest;
}

TEST(test_a_named_expression_makes_winners_stale_only_if_it_changes_how_a_config_runs)
{
    struct digest plain = digest_with(state, "`work_bytes`: `8 * n`");
    struct digest same = digest_with(state, "`let`: {`x`: 8, `y`: 1}, `work_bytes`: `x * n`");
    struct digest other = digest_with(state, "`let`: {`x`: 4, `y`: 1}, `work_bytes`: `x * n`");
    assert_string_equal(plain.hex, same.hex);
    assert_string_not_equal(plain.hex, other.hex);
}

TEST(test_threads_needs_no_build_unless_the_source_reads_it)
{
    struct catalog *catalog = load_kernel(state, "`knobs`: {`threads`: [1], `tile`: [1]}");
    const struct kernel *kernel = catalog_kernel(catalog, "mine", NULL, NULL);
    assert_true(kernel->knobs[0].runtime && !kernel->knobs[1].runtime);
    assert_true(source_mentions("x[THREADS]", "THREADS"));
    assert_false(source_mentions("MY_THREADS THREADS2", "THREADS"));
    catalog_free(catalog);
}

TEST(test_headers_are_written_into_a_source_as_the_preprocessor_would)
{
    scratch_write(state, "main.c",
                  "\xef\xbb\xbf#include \"sub/a.h\" // why\r\n # include \"sub/b.h\"\n"
                  "/*\n#include \"sub/c.h\"\n*/\n#include \"omp.h\"");
    scratch_write(state, "sub/a.h", "in_a\n#include \"b.h\"");
    scratch_write(state, "sub/b.h", "#pragma once\n#include \"a.h\"\nin_b");
    scratch_write(state, "sub/c.h", "in_c");
    char path[PATH_MAX];
    struct arena arena = {0};
    struct error error;
    assert_true(path_join(path, *state, "main.c", &error));
    const char *source = source_load(&arena, path, &(struct source_places){0}, &error);
    assert_string_equal(source, "#line 1 \"main.c\"\n#line 1 \"a.h\"\nin_a\n#line 1 \"b.h\"\n\n"
                                "#line 2 \"b.h\"\n\nin_b\n#line 2 \"a.h\"\n\n"
                                "#line 1 \"main.c\"\n // why\r\n#line 2 \"main.c\"\n\n"
                                "/*\n#include \"sub/c.h\"\n*/\n#include \"omp.h\"\n");
    arena_free(&arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(test_a_fault_in_a_manifest_names_the_file_and_the_field),
        scratch_test(test_a_fault_in_an_op_names_the_file_and_the_field),
        scratch_test(test_the_default_config_is_the_legal_one_nearest_to_what_is_asked),
        scratch_test(test_a_hint_changes_the_default_config_and_what_follows_from_it),
        scratch_test(test_overrides_replace_values_and_may_leave_the_default_out),
        scratch_test(
            test_a_named_expression_makes_winners_stale_only_if_it_changes_how_a_config_runs),
        scratch_test(test_threads_needs_no_build_unless_the_source_reads_it),
        scratch_test(test_headers_are_written_into_a_source_as_the_preprocessor_would),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
