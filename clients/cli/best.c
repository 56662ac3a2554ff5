/* hone best, source and history: three views of one problem's winner. */
#include <math.h>
#include <string.h>

#include "clients/cli/cli.h"
#include "clients/cli/reply.h"
#include "clients/cli/table.h"
#include "tuner/base/json_read.h"
#include "tuner/base/json_write.h"
#include "tuner/base/text.h"

static const struct flag_group problem_flags = {
    "Problem",
    (const struct flag[]){
        {"n", FLAG_DIM, "n", "N", .help = "a dim; likewise --m, --k and your own op's"},
        {"m", FLAG_DIM, "m", "N", .help = "rows [as n]"},
        {"k", FLAG_DIM, "k", "N", .help = "the inner dim of a product [as n]"},
        {"dtype", FLAG_TEXT, "dtype", "TYPE",
         "f32, f64, c64, c128, i32, tf32, f16, bf16, fp8, i8 [f32]", .choices = CHOOSE_DTYPE},
        {"trans-a", FLAG_BOOLEAN, "trans_a", .help = "A is stored transposed"},
        {"trans-b", FLAG_BOOLEAN, "trans_b", .help = "B is stored transposed"},
        {0},
    },
    .is_common = false,
};

/* The query is the command line's fields, which cli_connect completes. */
static struct call lookup_call(struct cli *cli, const char *path)
{
    json_put_string(cli->fields, "op", cli->arguments[0]);
    return (struct call){.path = path, .query = cli->fields};
}

static bool is_only_for_lookups(const char *field)
{
    static const char *const fields[] = {"op", "libraries", "exact", "name", "shapes"};
    for (size_t i = 0; i < LENGTH(fields); i++)
        if (strcmp(fields[i], field) == 0)
            return true;
    return false;
}

static enum status advise(const struct cli *cli, enum status status, struct error *error)
{
    if (status != STATUS_NO || json_member(cli->fields, "shapes"))
        return status;
    char *message = error->message;
    size_t size = sizeof error->message;
    text_append(message, size, "\nTo tune it: hone bench %s", cli->arguments[0]);
    const cJSON *field = NULL;
    bool has_span = false;
    cJSON_ArrayForEach (field, cli->fields) {
        has_span |= strstr(label_value(field).text, "..") != NULL;
        if (!is_only_for_lookups(field->string))
            text_append(
                message, size, " %s %s",
                label_flag(strcmp(field->string, "kernel") ? field->string : "kernels").text,
                label_value(field).text);
    }
    text_append(message, size, "%s", has_span ? " --together" : "");
    return status;
}

static void print_warnings(const cJSON *best)
{
    if (*reply_text(best, "stale"))
        say_warning("Stale", reply_text(best, "stale"));
    if (reply_is(best, "noisy"))
        say_warning("Noisy", "the device was busy, or the budget short, when this was measured");
}

static void print_figure(struct label figure, const char *unit)
{
    if (*figure.text)
        say(stdout, STYLE_PLAIN, ", %s %s", figure.text, unit);
}

static void print_best(const cJSON *best)
{
    const cJSON *tuned_for = json_member(best, "tuned_for");
    say(stdout, STYLE_BOLD, "%s", label_problem(json_member(best, "problem")).text);
    say(stdout, STYLE_PLAIN, " on %s", reply_text(best, "device"));
    if (json_member(best, "span"))
        say(stdout, STYLE_PLAIN, " is in the span %s", label_span(json_member(best, "span")).text);
    if (json_member(best, "span") && !cJSON_Compare(tuned_for, json_member(best, "problem"), true))
        say(stdout, STYLE_PLAIN, "; at %s", label_problem(tuned_for).text);
    else if (tuned_for && !json_member(best, "span"))
        say(stdout, STYLE_WARNING, " is not tuned; the nearest is %s",
            label_problem(tuned_for).text);
    fputs(": ", stdout);
    say(stdout, STYLE_GOOD, "%s", label_figure(best).text);
    if (*label_interval(best).text)
        say(stdout, STYLE_DIM, " (%s)", label_interval(best).text);
    print_figure(label_rate(reply_number(best, "gflops")), "GFLOP/s");
    print_figure(label_rate(reply_number(best, "gbytes_per_s")), "GB/s");
    print_figure(label_share(reply_number(best, "roofline")), "of the roofline");
    print_figure(label_ratio(reply_number(best, "speedup_vs_default")), "vs default");
    fputs(", by ", stdout);
    say(stdout, STYLE_NAME, "%s", label_candidate(best, json_member(best, "problem")).text);
    putchar('\n');
    print_warnings(best);
}

static bool print_knob(const cJSON *best, const char *name, struct error *error)
{
    const cJSON *config = json_member(best, "config"), *knob = json_member(config, name);
    if (knob) {
        say(stdout, STYLE_PLAIN, "%s\n", label_value(knob).text);
        print_warnings(best);
        return true;
    }
    return fail(error, ERROR_UNKNOWN, NULL, "the winner has no knob \"%.64s\": it is %s %s", name,
                reply_text(best, "kernel"), label_value(config).text);
}

static enum status run_best(struct cli *cli, struct error *error)
{
    struct call call = lookup_call(cli, "/best");
    const char *knob = cli_option(cli, "knob");
    if (!knob || cli_switch(cli, "json"))
        return advise(cli, cli_show(cli, &call, print_best, error), error);
    struct reply best;
    enum status status = advise(cli, cli_fetch(cli, &call, &best, error), error);
    if (status == STATUS_OK && !print_knob(best.json, knob, error))
        status = STATUS_NO;
    reply_free(&best);
    return status;
}

static const struct flag_group choice_flags = {
    "Choice",
    (const struct flag[]){
        {"kernel", FLAG_TEXT, "kernel", "NAME", "that kernel's best", .choices = "/kernels"},
        {"exact", FLAG_BOOLEAN, "exact", .help = "refuse the winner of a nearby shape"},
        {0},
    },
    .is_common = false,
};

static const struct flag_group best_flags = {
    "Choice",
    (const struct flag[]){
        {"no-libraries", FLAG_NEGATED, "libraries", .help = "leave vendor libraries out"},
        {"knob", FLAG_TEXT, NULL, "KNOB", .help = "print only the value of this knob"},
        {0},
    },
    .is_common = false,
};

const struct command best_command = {
    .name = "best",
    .arguments = "OP",
    .least = 1,
    .most = 1,
    .choices = "/ops",
    .summary = "look up the winner for a problem",
    .description = "Prints one line: the winner's time with its 95% interval, its speed and its "
                   "config. For a shape that is not tuned it gives the nearest that is, with the "
                   "times of that shape.",
    .groups = {&problem_flags, &condition_flags, &choice_flags, &best_flags, &json_flags,
               &daemon_flags},
    .takes_dims = true,
    .examples = "hone best gemm --n 64\n"
                "hone best gemm --n 64 --no-libraries --knob threads\n"
                "hone best gemm --n 100 --json",
    .run = run_best,
};

static enum status run_source(struct cli *cli, struct error *error)
{
    struct call call = lookup_call(cli, "/best/source");
    call.gives_code = true;
    call.patience_s = INFINITY; /* the daemon may have to build and check the file first */
    return advise(cli, cli_download(cli, &call, error), error);
}

static const struct flag_group source_flags = {
    "Choice",
    (const struct flag[]){
        {"shapes", FLAG_TEXT, "shapes", "all", "in place of the dims: every tuned shape's winner",
         .choices = "all"},
        {"name", FLAG_TEXT, "name", "SYMBOL", .help = "of the function [hone_OP]"},
        {0},
    },
    .is_common = false,
};

const struct command source_command = {
    .name = "source",
    .arguments = "OP",
    .least = 1,
    .most = 1,
    .choices = "/ops",
    .summary = "print the winner as one file of source code",
    .description = "The file needs nothing of hone's, and takes any shape. Its first "
                   "comment gives the command that builds it, and says what was checked. Vendor "
                   "libraries are left out.\n"
                   "A dim may be a span that was tuned with --together, as in --m 1..64.",
    .groups = {&problem_flags, &condition_flags, &choice_flags, &source_flags, &output_flags,
               &daemon_flags},
    .takes_dims = true,
    .examples = "hone source gemm --n 64 --name my_gemm -o my_gemm.c\n"
                "hone source gemm --shapes all > gemm.c",
    .run = run_source,
};

static void print_history(const cJSON *reply)
{
    static const struct column columns[] = {
        {"MEASURED", false},   {"KERNEL", false}, {"TIME", true},   {"95% INTERVAL", true},
        {"VS PREVIOUS", true}, {"REASON", false}, {"CONFIG", false}};
    struct table table = {.columns = columns, .column_count = LENGTH(columns)};
    const cJSON *history = json_member(reply, "history"), *winner = NULL;
    cJSON_ArrayForEach (winner, history) {
        table_cell(&table, STYLE_DIM, "%s", label_age(reply_text(winner, "measured_at")).text);
        table_cell(&table, STYLE_NAME, "%s", reply_text(winner, "kernel"));
        table_cell(&table, STYLE_PLAIN, "%s", label_figure(winner).text);
        table_cell(&table, STYLE_DIM, "%s", label_interval(winner).text);
        table_cell(&table, STYLE_PLAIN, "%s",
                   label_ratio(reply_number(winner, "speedup_vs_previous")).text);
        table_cell(&table, STYLE_PLAIN, "%s", reply_text(winner, "reason"));
        table_cell(&table, STYLE_DIM, "%s", label_value(json_member(winner, "config")).text);
    }
    if (table.cell_count == 0)
        say(stderr, STYLE_DIM, "No winner yet for %s.\n", label_subject(reply).text);
    table_print(&table);
}

static enum status run_history(struct cli *cli, struct error *error)
{
    struct call call = lookup_call(cli, "/best/history");
    return cli_show(cli, &call, print_history, error);
}

const struct command history_command = {
    .name = "history",
    .arguments = "OP",
    .least = 1,
    .most = 1,
    .choices = "/ops",
    .summary = "list a problem's past winners",
    .description = "Lists the winners that a problem has had, newest first, with why each won.",
    .groups = {&problem_flags, &condition_flags, &json_flags, &daemon_flags},
    .takes_dims = true,
    .examples = "hone history gemm --n 64",
    .run = run_history,
};
