/* hone bench, and hone misses, which can tune what was missed. */
#include <string.h>

#include "clients/cli/interrupt.h"
#include "clients/cli/reply.h"
#include "clients/cli/results.h"
#include "clients/cli/table.h"
#include "tuner/base/json_read.h"
#include "tuner/base/json_write.h"
#include "tuner/base/text.h"

static enum status run_bench(struct cli *cli, struct error *error)
{
    const char *op = cli->arguments[0];
    bool is_local = cli_switch(cli, "local");
    if (op && json_member(cli->fields, "op")) {
        error_set(error, ERROR_INVALID, NULL, "the op is given twice");
        return STATUS_ERROR;
    }
    if (op)
        json_put_string(cli->fields, "op", op);
    if (!json_member(cli->fields, "op") && !json_member(cli->fields, "suite")) {
        error_set(error, ERROR_MISSING, NULL,
                  "name an op or a suite, as in: hone bench gemm --n 1024\n"
                  "\"hone ops\" and \"hone suites\" list them.");
        return STATUS_ERROR;
    }
    if (is_local && cJSON_IsFalse(json_member(cli->fields, "wait"))) {
        error_set(error, ERROR_INVALID, NULL,
                  "--no-wait needs a daemon that outlives the command: leave out --local");
        return STATUS_ERROR;
    }
    if (!cli_connect(cli, error))
        return STATUS_ERROR;
    enum status status = results_tune(cli, cli->fields, error);
    if (status == STATUS_OK && is_local && !cli_option(cli, "state") && !cli_switch(cli, "json"))
        say(stderr, STYLE_DIM,
            "\nThe private daemon is gone. To keep its winners, add --state DIR.\n");
    return status;
}

static const struct flag_group problem_flags = {
    "Problems",
    (const struct flag[]){
        {"n", FLAG_LIST, "n", "SIZES", .help = "a dim; likewise --m, --k and your own op's"},
        {"m", FLAG_LIST, "m", "SIZES", .help = "rows [as n]"},
        {"k", FLAG_LIST, "k", "SIZES", .help = "the inner dim of a product [as n]"},
        {"shape", FLAG_SHAPE, "shapes", "DIM=N,...",
         .help = "one shape, in place of the dims; may be repeated"},
        {"dtype", FLAG_LIST, "dtype", "TYPES",
         "f32, f64, c64, c128, i32, tf32, f16, bf16, fp8, i8 [f32]", .choices = CHOOSE_DTYPE},
        {"trans-a", FLAG_BOOLEAN, "trans_a", .help = "A is stored transposed"},
        {"trans-b", FLAG_BOOLEAN, "trans_b", .help = "B is stored transposed"},
        {"with-alpha", FLAG_BOOLEAN, "with_alpha", .help = "time a product with alpha -1, not 1"},
        {"with-beta", FLAG_BOOLEAN, "with_beta", .help = "time a product with beta 1, not 0"},
        {"lda-pad", FLAG_LIST, "lda_pad", "N", .help = "elements between the rows of A [0]"},
        {"ldb-pad", FLAG_LIST, "ldb_pad", "N", .help = "the same for B"},
        {"ldc-pad", FLAG_LIST, "ldc_pad", "N", .help = "the same for C"},
        {"together", FLAG_BOOLEAN, "together",
         .help = "one budget, and one outcome for every shape in between"},
        {"weights", FLAG_LIST, "weights", "SHARES",
         .help = "with --together: each shape's share [equal]"},
        {"op", FLAG_TEXT, "op", "OP", "the same as the argument", .choices = "/ops"},
        {"suite", FLAG_TEXT, "suite", "NAME", "a named list of requests, which flags override",
         .choices = "/suites"},
        {"shard", FLAG_LIST, "shard", "I,N", .help = "only every N-th problem; I is 0 to N-1"},
        {0},
    },
    .is_common = false,
};

static const struct flag_group candidate_flags = {
    "Candidates",
    (const struct flag[]){
        {"kernels", FLAG_LIST, "kernels", "NAMES", "to try [all that compete]",
         .choices = "/kernels"},
        {"knob", FLAG_KNOB, "knobs", "KNOB=VALUES",
         .help = "replaces a knob's values; may be repeated"},
        {"config", FLAG_CONFIG, "configs", "KERNEL,KNOB=N",
         "in place of those two, just this config; may be repeated", .choices = "/kernels"},
        {"by", FLAG_LIST, "by", "KNOBS", .help = "report the best for each value of these"},
        {0},
    },
    .is_common = false,
};

const struct command bench_command = {
    .name = "bench",
    .arguments = "[OP]",
    .most = 1,
    .choices = "/ops",
    .summary = "tune an op, and show each kernel's best",
    .description =
        "Searches the kernels of an op for their fastest correct configs, and the daemon "
        "remembers the winner. One problem gets a table of its kernels, where a star marks the "
        "winner. Several get a row each. VS DEFAULT is the "
        "speed-up over the same kernel untuned, and VS LIBRARY that over the fastest vendor "
        "library. ROOFLINE appears once the suite roofline has been run.\n"
        "An op's other dims and options are flags too, as in --batch 64 or --relu: \"hone ops\" "
        "lists them.\n"
        "A list has commas between its items, and lists multiply out. An item is a number such as "
        "1000 or 2^20, or a range: 8..2048 doubles, 8..2048x4 multiplies and 100..500+100 adds.\n"
        "Ctrl-C cancels the job and shows what it had found. A second one leaves at once.",
    .groups = {&problem_flags, &condition_flags, &candidate_flags, &search_flags, &verbose_flags,
               &json_flags, &daemon_flags},
    .takes_dims = true,
    .examples = "hone bench gemm --n 256 --budget 5 --local\n"
                "hone bench gemm --n 64,128 --dtype f32,f64 --budget 3\n"
                "hone bench reduce --n 2^10..2^20x32 --by threads --budget 2\n"
                "hone bench gemv --shape m=200,n=400 --knob threads=1\n"
                "hone bench gemm --n 64 --config gemm_tiled,tile=16 --no-store\n"
                "hone bench gemm --m 1..16 --n 64 --together --budget 4\n"
                "hone bench --suite stream --no-wait",
    .run = run_bench,
};

static void print_misses(const cJSON *reply)
{
    static const struct column columns[] = {{"ASKED", true}, {"PROBLEM", false}};
    struct table table = {.columns = columns, .column_count = LENGTH(columns)};
    const cJSON *misses = json_member(reply, "misses"), *miss = NULL;
    cJSON_ArrayForEach (miss, misses) {
        table_cell(&table, STYLE_PLAIN, "%.0f", reply_number(miss, "count"));
        table_cell(&table, STYLE_PLAIN, "%s", label_subject(miss).text);
    }
    if (table.cell_count == 0)
        say(stderr, STYLE_DIM, "No program has asked for a problem that is not tuned.\n");
    table_print(&table);
}

static enum status tune_miss(struct cli *cli, const cJSON *miss, struct error *error)
{
    cJSON *request = cJSON_Duplicate(json_member(miss, "request"), true);
    const cJSON *field = NULL;
    cJSON_ArrayForEach (field, cli->fields)
        json_put(request, field->string, cJSON_Duplicate(field, true));
    enum status status = results_tune(cli, request, error);
    cJSON_Delete(request);
    if (status == STATUS_ERROR)
        error_locate(error, "%s", label_subject(miss).text);
    return status;
}

/* A program may have asked for what cannot be tuned, which must not hold up the rest. */
static enum status tune_misses(struct cli *cli, const cJSON *misses, int64_t limit,
                               struct error *error)
{
    enum status worst = STATUS_OK;
    for (const cJSON *miss = json_first(misses); miss && limit-- > 0 && interrupt_level() == 0;
         miss = json_next(misses, miss)) {
        if (miss != misses->child && !cli_switch(cli, "json") && !json_member(cli->fields, "wait"))
            putchar('\n');
        enum status status = tune_miss(cli, miss, error);
        if (status == STATUS_ERROR && !api_refusal(cli->api))
            return status;
        if (status != STATUS_OK && interrupt_level() == 0)
            say_error(error->message);
        *error->message = '\0';
        worst = status > worst ? status : worst;
    }
    return worst;
}

static enum status run_misses(struct cli *cli, struct error *error)
{
    const char *top = cli_option(cli, "top");
    struct call call = {.path = "/misses"};
    int64_t limit = INT64_MAX;
    if (!cli_switch(cli, "tune") && (top || cli->fields->child)) {
        error_set(error, ERROR_INVALID, NULL, "--top and the flags of a search go with --tune");
        return STATUS_ERROR;
    }
    if (!cli_switch(cli, "tune"))
        return cli_show(cli, &call, print_misses, error);
    struct reply reply;
    if (!json_integer(json_member(cli->options, "top"), "--top", 1, INT32_MAX, &limit, error) ||
        !cli_connect(cli, error) || !api_call(cli->api, &call, &reply, error))
        return STATUS_ERROR;
    const cJSON *misses = json_member(reply.json, "misses");
    if (!json_first(misses))
        print_misses(reply.json);
    enum status status = tune_misses(cli, misses, limit, error);
    reply_free(&reply);
    return status;
}

static const struct flag_group misses_flags = {
    "Flags",
    (const struct flag[]){
        {"tune", FLAG_SWITCH, .help = "tune them one by one, the commonest first"},
        {"top", FLAG_TEXT, NULL, "N", .help = "with --tune: only the N commonest"},
        {0},
    },
    .is_common = false,
};

const struct command misses_command = {
    .name = "misses",
    .arguments = "",
    .summary = "list or tune what programs asked for and did not find",
    .description = "Lists the problems that were looked up and have no "
                   "exact winner. With --tune each becomes a job, and --json then prints a line "
                   "for each job.",
    .groups = {&misses_flags, &search_flags, &json_flags, &daemon_flags},
    .examples = "hone misses\n"
                "hone misses --tune --top 10 --budget 5",
    .run = run_misses,
};
