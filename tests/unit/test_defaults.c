/* What the built-in manifests decide over a sweep of problems and machines, against the digests in
 * default_digests.txt. A manifest can then be reworded with proof that its meaning is the same.
 *
 *     test_defaults list kernels        prints every decision, to compare two versions with diff
 *     test_defaults digests kernels     prints default_digests.txt, after a change that is meant */
#include <inttypes.h>
#include <stdlib.h>

#include "tuner/base/file.h"
#include "tuner/catalog/catalog.h"
#include "tuner/catalog/kernel_space.h"

#include "tests/unit/unit.h"

enum { KIB = 1 << 10, MIB = 1 << 20, PROBLEMS_PER_KNOB = 400 };

/* Cores, three caches, and the size and number of vector registers. */
static const struct facts cpus[] = {
    {{2, 32 * KIB, MIB, 32 * MIB, 64, 32}},       {{16, 48 * KIB, 2 * MIB, 64 * MIB, 64, 32}},
    {{2, 32 * KIB, 512 * KIB, 32 * MIB, 32, 16}}, {{64, 32 * KIB, 512 * KIB, 32 * MIB, 32, 16}},
    {{1, 32 * KIB, 256 * KIB, 4 * MIB, 16, 16}},  {{8, 64 * KIB, MIB, 32 * MIB, 16, 32}}};

/* SMs, a block's shared memory, and the compute capability. */
static const struct facts gpus[] = {{{[FACT_SMS] = 40, 64 * KIB, 75}},
                                    {{[FACT_SMS] = 108, 163 * KIB, 80}},
                                    {{[FACT_SMS] = 58, 99 * KIB, 89}},
                                    {{[FACT_SMS] = 132, 227 * KIB, 90}},
                                    {{[FACT_SMS] = 148, 227 * KIB, 100}}};

/* Powers of two, their neighbours and round numbers are where rules have their edges. */
static int64_t draw_dim(struct rng *rng, size_t bits)
{
    int64_t power = INT64_C(1) << rng_below(rng, bits + 1);
    int64_t any = power + (int64_t)rng_below(rng, (size_t)power);
    int64_t choices[] = {any, any, power, power + 1, 2 * power - 1, (any + 9) / 10 * 10};
    return choices[rng_below(rng, LENGTH(choices))];
}

static struct problem draw_problem(const struct kernel *kernel, struct rng *rng)
{
    const struct op *op = kernel->op;
    size_t dtype = 0;
    do
        dtype = rng_below(rng, kernel->dtypes >> TYPE_FP8 ? DTYPE_COUNT : TYPE_FP8);
    while (!(kernel->dtypes >> dtype & 1));
    struct problem problem = problem_of(op, (enum type)dtype);
    for (size_t i = 0; i < op->dim_count; i++)
        problem.dims[i] = draw_dim(rng, op->dim_count == 1 ? 28 : rng_below(rng, 2) ? 14 : 7);
    for (size_t i = 0; i < op->option_count; i++)
        /* No rule reads the options for a product's scalars and padding. */
        if (!strstr(op->options[i].name, "with_") && !strstr(op->options[i].name, "_pad"))
            problem.options[i] = rng_below(rng, 4) == 0;
    return problem;
}

static void write_config(FILE *out, const struct kernel_space *space, const struct point *point,
                         const struct problem *problem, const struct facts *facts)
{
    struct candidate candidate;
    struct launches launches = {0};
    struct error error;
    size_t work_bytes = 0;
    kernel_space_candidate(space, point, &candidate);
    assert_true(candidate_work_bytes(&candidate, problem, facts, &work_bytes, &error));
    fprintf(out, "%s, work %zu", config_label(&candidate.config).text, work_bytes);
    if (space->kernel->launches.count &&
        !candidate_launches(&candidate, problem, facts, &launches, &error))
        launches.count = 0;
    for (const struct launch *at = launches.items; at < launches.items + launches.count; at++)
        fprintf(out, ", %s %" PRId64 "x%" PRId64 " of %" PRId64 " with %" PRId64, at->entry,
                at->grid[0], at->grid[1], at->block[0], at->shared_bytes);
}

/* One line: the default, each hint, and each knob's values, in brackets if illegal beside the
 * default. */
static void write_decisions(FILE *out, struct kernel_space *space, const struct problem *problem,
                            const struct facts *facts)
{
    struct point point;
    write_config(out, space, &space->default_point, problem, facts);
    for (size_t i = 0; i < space->kernel->hint_count; i++) {
        fprintf(out, "; hint %zu: ", i);
        if (kernel_space_hint(space, i, &point))
            write_config(out, space, &point, problem, facts);
    }
    const struct axis *axes = space->space.axes;
    for (size_t i = 0; i < space->space.axis_count; i++) {
        fprintf(out, "; %s:", space->kernel->knobs[i].name);
        point = space->default_point;
        for (point.at[i] = 0; point.at[i] < axes[i].count; point.at[i]++)
            fprintf(out, space_allows(&space->space, &point) ? " %" PRId64 : " (%" PRId64 ")",
                    axes[i].values[point.at[i]].number);
    }
}

static char *list_decisions(const struct kernel *kernel)
{
    char *text = NULL;
    size_t length = 0;
    FILE *out = text_stream_open(&text, &length);
    struct rng rng = {1};
    struct error error;
    bool is_cpu = kernel->device == DEVICE_CPU;
    for (size_t i = 0; i < PROBLEMS_PER_KNOB * kernel->knob_count; i++) {
        size_t machine = rng_below(&rng, is_cpu ? LENGTH(cpus) : LENGTH(gpus));
        const struct facts *facts = (is_cpu ? cpus : gpus) + machine;
        struct problem problem = draw_problem(kernel, &rng);
        fprintf(out, "%s, machine %zu, %s: ", kernel->name, machine, problem_label(&problem).text);
        struct kernel_space *space = kernel_space_create_within(kernel, &problem, facts, NULL,
                                                                (struct time_limit){0}, &error);
        if (space)
            write_decisions(out, space, &problem, facts);
        fputc('\n', out);
        kernel_space_free(space);
    }
    assert_true(text_stream_close(out, &text));
    return text;
}

static void write_sweep(FILE *out, const char *folder, bool as_digests)
{
    struct error error;
    struct catalog *catalog = catalog_load((const char *[]){folder, NULL}, &error);
    assert_that(catalog, "%s", error.message);
    assert_that(catalog->fault_count == 0, "%s", catalog->faults[0].error.message);
    for (size_t i = 0; i < catalog->kernel_count; i++) {
        char *text = list_decisions(catalog->kernels[i]);
        struct digest digest = {0};
        digest_add(&digest, text);
        if (!as_digests)
            fputs(text, out);
        else if (*text)
            fprintf(out, "%s %s\n", digest.hex, catalog->kernels[i]->name);
        free(text);
    }
    catalog_free(catalog);
}

TEST(test_the_built_in_defaults_hints_and_knobs_are_as_recorded)
{
    struct error error;
    char *found = NULL;
    size_t length = 0;
    char *recorded = file_read(SOURCE_ROOT "/tests/unit/default_digests.txt", MIB, &length, &error);
    assert_that(recorded, "%s", error.message);
    FILE *out = text_stream_open(&found, &length);
    write_sweep(out, SOURCE_ROOT "/kernels", true);
    assert_true(text_stream_close(out, &found));
    for (char *rest = found, *line; (line = strsep(&rest, "\n"));)
        assert_that(strstr(recorded, line), "not recorded: %s (see the top of this file)", line);
    assert_int_equal(length, strlen(recorded));
    free(found);
    free(recorded);
}

int main(int argc, char **argv)
{
    if (argc == 3) {
        write_sweep(stdout, argv[2], strcmp(argv[1], "digests") == 0);
        return 0;
    }
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_the_built_in_defaults_hints_and_knobs_are_as_recorded),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
