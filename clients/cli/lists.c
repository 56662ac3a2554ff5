/* hone devices, ops, kernels and suites: what the daemon can tune, and on what. */
#include "clients/cli/cli.h"
#include "clients/cli/reply.h"
#include "clients/cli/table.h"
#include "tuner/base/json_read.h"
#include "tuner/base/json_write.h"
#include "tuner/base/text.h"

static void print_devices(const cJSON *reply)
{
    static const struct column columns[] = {
        {"DEVICE", false},   {"CORES", true},     {"MEMORY", true}, {"PEAK F32 GFLOP/s", true},
        {"PEAK GB/s", true}, {"CONFINED", false}, {"MODEL", false}};
    struct table table = {.columns = columns, .column_count = LENGTH(columns)};
    const cJSON *devices = json_member(reply, "devices"), *device = NULL;
    cJSON_ArrayForEach (device, devices) {
        double gflops = reply_number(json_member(device, "peak_gflops"), "f32");
        bool is_confined = reply_is(device, "confined");
        table_cell(&table, STYLE_NAME, "%s", reply_text(device, "name"));
        table_cell(&table, STYLE_PLAIN, "%s", label_value(json_member(device, "cores")).text);
        table_cell(&table, STYLE_PLAIN, "%s",
                   text_bytes(reply_number(device, "memory_bytes")).text);
        table_cell(&table, STYLE_PLAIN, "%s", label_rate(gflops).text);
        table_cell(&table, STYLE_PLAIN, "%s",
                   label_rate(reply_number(device, "peak_gbytes_per_s")).text);
        table_cell(&table, is_confined ? STYLE_PLAIN : STYLE_WARNING, is_confined ? "yes" : "no");
        table_cell(&table, STYLE_PLAIN, "%s", reply_text(device, "model"));
    }
    table_print(&table);
    const cJSON *absent = json_member(reply, "unavailable");
    cJSON_ArrayForEach (device, absent)
        say(stdout, STYLE_DIM, "%s is unavailable: %s\n", reply_text(device, "name"),
            reply_text(device, "reason"));
}

static enum status run_devices(struct cli *cli, struct error *error)
{
    return cli_show(cli, &(struct call){.path = "/devices"}, print_devices, error);
}

const struct command devices_command = {
    .name = "devices",
    .arguments = "",
    .summary = "list the devices",
    .description = "Lists the devices that the daemon tunes on, and says why others are "
                   "unavailable. The peaks appear once the suite roofline has been run.",
    .groups = {&json_flags, &daemon_flags},
    .examples = "hone devices",
    .run = run_devices,
};

static void add_flags(struct label *label, const cJSON *object)
{
    const cJSON *member = NULL;
    cJSON_ArrayForEach (member, object)
        text_append(label->text, sizeof label->text, "%s%s", *label->text ? " " : "",
                    label_flag(member->string ? member->string : "").text);
}

static void print_ops(const cJSON *reply)
{
    static const struct column columns[] = {
        {"OP", false}, {"FLAGS", false}, {"DTYPES", false}, {"COMPUTES", false}};
    struct table table = {.columns = columns, .column_count = LENGTH(columns)};
    const cJSON *ops = json_member(reply, "ops"), *op = NULL;
    cJSON_ArrayForEach (op, ops) {
        struct label flags = {""};
        add_flags(&flags, json_member(op, "dims"));
        add_flags(&flags, json_member(op, "options"));
        table_cell(&table, STYLE_NAME, "%s", reply_text(op, "name"));
        table_cell(&table, STYLE_PLAIN, "%s", flags.text);
        table_cell(&table, STYLE_PLAIN, "%s", label_value(json_member(op, "dtypes")).text);
        table_cell(&table, STYLE_DIM, "%s", reply_text(op, "description"));
    }
    table_print(&table);
}

static enum status run_ops(struct cli *cli, struct error *error)
{
    return cli_show(cli, &(struct call){.path = "/ops"}, print_ops, error);
}

const struct command ops_command = {
    .name = "ops",
    .arguments = "",
    .summary = "list the ops",
    .description = "Lists what can be tuned, with the flags that give each op's dims and options.",
    .groups = {&json_flags, &daemon_flags},
    .examples = "hone ops",
    .run = run_ops,
};

static const char *kind_of(const cJSON *kernel)
{
    if (json_member(kernel, "unavailable"))
        return "unavailable";
    if (reply_is(kernel, "library"))
        return "library";
    return reply_is(kernel, "compete") ? "competes" : "if named";
}

/* A formula, which gives values for each shape, can be lines long and is left out. */
static struct label label_knobs(const cJSON *knobs, bool with_values)
{
    struct label label = {""};
    const cJSON *knob = NULL;
    cJSON_ArrayForEach (knob, knobs) {
        bool has_values = with_values && cJSON_IsArray(knob);
        text_append(label.text, sizeof label.text, "%s%s%s%s", *label.text ? " " : "",
                    knob->string ? knob->string : "", has_values ? "=" : "",
                    label_value(has_values ? knob : NULL).text);
    }
    return label;
}

static void print_kernel_table(const cJSON *reply, bool with_values)
{
    static const struct column columns[] = {
        {"KERNEL", false}, {"OP", false}, {"DEVICE", false}, {"KIND", false}, {"KNOBS", false}};
    struct table table = {.columns = columns, .column_count = LENGTH(columns)};
    const cJSON *kernels = json_member(reply, "kernels"), *kernel = NULL;
    cJSON_ArrayForEach (kernel, kernels) {
        struct label label = label_knobs(json_member(kernel, "knobs"), with_values);
        bool is_absent = json_member(kernel, "unavailable") != NULL;
        enum style style = is_absent ? STYLE_DIM : STYLE_PLAIN;
        table_cell(&table, is_absent ? STYLE_DIM : STYLE_NAME, "%s", reply_text(kernel, "name"));
        table_cell(&table, style, "%s", with_values ? "" : reply_text(kernel, "op"));
        table_cell(&table, style, "%s", reply_text(kernel, "device"));
        table_cell(&table, style, "%s", kind_of(kernel));
        table_cell(&table, style, "%s", label.text);
    }
    table_print(&table);
    const cJSON *faults = json_member(reply, "not_loaded"), *fault = NULL;
    cJSON_ArrayForEach (fault, faults)
        say_warning("Not loaded", label_value(fault).text);
}

static void print_all_kernels(const cJSON *reply)
{
    print_kernel_table(reply, false);
}

static void print_kernels_of_op(const cJSON *reply)
{
    print_kernel_table(reply, true);
}

static enum status run_kernels(struct cli *cli, struct error *error)
{
    const char *op = cli->arguments[0];
    if (op)
        json_put_string(cli->fields, "op", op);
    return cli_show(cli, &(struct call){.path = "/kernels", .query = cli->fields},
                    op ? print_kernels_of_op : print_all_kernels, error);
}

const struct command kernels_command = {
    .name = "kernels",
    .arguments = "[OP]",
    .most = 1,
    .choices = "/ops",
    .summary = "list the kernels and their knobs",
    .description = "Given an op, it lists that op's kernels with the values of their knobs. A "
                   "kernel of the kind \"if named\" runs only when bench's --kernels names it. "
                   "--json says why one is unavailable, and has the formulas of knobs whose values "
                   "depend on the problem.",
    .groups = {&json_flags, &daemon_flags},
    .examples = "hone kernels\n"
                "hone kernels gemm",
    .run = run_kernels,
};

static void print_suites(const cJSON *reply)
{
    static const struct column columns[] = {{"SUITE", false}, {"DESCRIPTION", false}};
    struct table table = {.columns = columns, .column_count = LENGTH(columns)};
    const cJSON *suites = json_member(reply, "suites"), *suite = NULL;
    cJSON_ArrayForEach (suite, suites) {
        table_cell(&table, STYLE_NAME, "%s", reply_text(suite, "name"));
        table_cell(&table, STYLE_PLAIN, "%s", reply_text(suite, "description"));
    }
    table_print(&table);
}

static enum status run_suites(struct cli *cli, struct error *error)
{
    return cli_show(cli, &(struct call){.path = "/suites"}, print_suites, error);
}

const struct command suites_command = {
    .name = "suites",
    .arguments = "",
    .summary = "list the suites",
    .description = "A suite is a named list of requests, which bench's --suite runs as one job. "
                   "--json shows the requests.",
    .groups = {&json_flags, &daemon_flags},
    .examples = "hone suites",
    .run = run_suites,
};
