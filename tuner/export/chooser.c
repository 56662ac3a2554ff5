/* The C that picks a part for the shape of a call. */
#include <inttypes.h>
#include <math.h>

#include "tuner/export/sections.h"
#include "tuner/export/support.h"

/* Whether every dim compares so with the problem's, or with 0 if there is none. */
static void write_every_dim(FILE *out, const struct op *op, const char *relation,
                            const struct problem *problem)
{
    fputs(op->dim_count ? "" : "1", out);
    for (size_t i = 0; i < op->dim_count; i++)
        fprintf(out, "%sdim[%zu] %s %" PRId64, i ? " && " : "", i, relation,
                problem ? problem->dims[i] : 0);
}

static void write_field(FILE *out, const char *field, size_t index, const struct expr *expr,
                        const struct formula_scope *scope)
{
    fprintf(out, "        launch->%s[%zu] = ", field, index);
    if (expr)
        formula_write(out, expr, scope);
    fputs(expr ? ";\n" : "1;\n", out);
}

static void write_launch(FILE *out, const struct op *op, const struct launch_rule *rule,
                         const struct formula_scope *scope)
{
    fputs("    launch->is_wanted = ", out);
    if (rule->condition)
        formula_write(out, rule->condition, scope);
    fprintf(out, "%s;\n    if (launch->is_wanted) {\n", rule->condition ? "" : "1");
    for (size_t i = 0; i < 3; i++) {
        write_field(out, "grid", i, rule->grid[i], scope);
        write_field(out, "block", i, rule->block[i], scope);
        write_field(out, "cluster", i, rule->cluster[i], scope);
    }
    for (size_t i = 0; i < rule->arg_count; i++)
        if (rule->args[i].from == FROM_NUMBER)
            write_field(out, "numbers", i, rule->args[i].number, scope);
    fputs("        launch->shared_bytes = ", out);
    if (rule->shared_bytes)
        formula_write(out, rule->shared_bytes, scope);
    fprintf(out, "%s;\n        if (!hone0_can_launch(launch, !(", rule->shared_bytes ? "" : "0");
    write_every_dim(out, op, ">", NULL);
    fputs(")))\n            return 0;\n        wanted++;\n    }\n", out);
}

static void write_launches(FILE *out, const struct kernel *kernel, size_t number,
                           const struct formula_scope *scope)
{
    fprintf(out,
            "\nstatic inline int hone0_launches_%zu(const long *dim, struct hone0_launch *launch)\n"
            "{\n    int fault = 0, wanted = 0;\n",
            number);
    for (size_t i = 0; i < kernel->launches.count; i++) {
        fputs(i ? "    launch++;\n" : "", out);
        write_launch(out, kernel->op, &kernel->launches.items[i], scope);
    }
    fputs("    return wanted && !fault;\n}\n", out);
}

static void write_rejections(FILE *out, const struct bundle *bundle, const struct part *part)
{
    for (size_t i = 0; i < part->rejected_count; i++) {
        fputs("    if (", out);
        write_every_dim(out, bundle->problem->op, "==", &part->rejected[i]);
        fputs(") /* It failed a check there. */\n        return -1;\n", out);
    }
}

/* Constraints that read no dim are known to hold, as the part is legal on its own problem. */
static void write_need(FILE *out, const struct bundle *bundle, size_t index)
{
    const struct part *part = &bundle->parts[index];
    const struct kernel *kernel = part->candidate.kernel;
    struct value slots[MAX_VARIABLES];
    struct formula_scope scope = bundle_scope(bundle, part, slots);
    if (kernel->launches.count)
        write_launches(out, kernel, index + 1, &scope);
    fprintf(out,
            "\n/* The bytes of work that part %zu needs; negative if it cannot take the shape. */\n"
            "static inline long hone0_need_%zu(const long *dim)\n{\n    int fault = 0;\n",
            index + 1, index + 1);
    if (part->least_cpu)
        fprintf(out, "    if (!HONE0_HAS_PART_%zu)\n        return -1;\n", index + 1);
    write_rejections(out, bundle, part);
    if (kernel->launches.count)
        fprintf(out,
                "    struct hone0_launch launches[%zu];\n"
                "    if (!hone0_launches_%zu(dim, launches))\n        return -1;\n",
                kernel->launches.count, index + 1);
    fputs("    if (!(", out);
    /* No kernel has been checked on a dim of 0, but a GPU has nothing else to turn to. */
    bool takes_zero = part->is_fallback && !bundle_is_for_cpu(bundle);
    for (size_t i = 0; i < kernel->op->dim_count; i++) {
        bool is_fixed = kernel_fixed_dims(kernel, &part->problem) >> i & 1;
        fprintf(out, "dim[%zu] %s %" PRId64 " && ", i,
                is_fixed     ? "=="
                : takes_zero ? ">="
                             : ">",
                is_fixed ? part->problem.dims[i] : 0);
    }
    fputs("1", out);
    fputs("))\n        return -1;\n", out);
    for (size_t i = 0; i < kernel->constraint_count; i++) {
        if (!formula_reads_dims(kernel->constraints[i], &scope))
            continue;
        write_comment(out, "    /* ", " */\n    if (!", "%s", expr_text(kernel->constraints[i]));
        formula_write_truth(out, kernel->constraints[i], &scope);
        fputs(")\n        return -1;\n", out);
    }
    fputs("    long bytes = ", out);
    if (kernel->work_bytes)
        formula_write(out, kernel->work_bytes, &scope);
    fprintf(out, "%s;\n    return fault ? -1 : bytes;\n}\n", kernel->work_bytes ? "" : "0");
}

static void write_attempt(FILE *out, int indent, size_t index)
{
    fprintf(out, "%1$*2$sif ((*bytes = hone0_need_%3$zu(dim)) >= 0)\n%1$*2$s    return %3$zu;\n",
            "", indent, index + 1);
}

static void write_branch(FILE *out, const struct bundle *bundle, const struct export_span *span,
                         const struct selector_node *node, int indent)
{
    for (size_t i = 0; i < node->order_count; i++)
        if (span->winner_of[node->order[i]] != SIZE_MAX)
            write_attempt(out, indent, bundle->part_of[span->winner_of[node->order[i]]]);
    if (!node->dims)
        return;
    fprintf(out, "%*sif (1.0", indent, "");
    for (size_t i = 0; node->dims >> i; i++)
        if (node->dims >> i & 1)
            fprintf(out, " * (double)dim[%zu]", i);
    fprintf(out, " <= %" PRId64 ".0) {\n", node->at_most);
    write_branch(out, bundle, span, node + 1, indent + 4);
    fprintf(out, "%*s} else {\n", indent, "");
    write_branch(out, bundle, span, &span->selector.nodes[node->above], indent + 4);
    fprintf(out, "%*s}\n", indent, "");
}

static void write_selector(FILE *out, const struct bundle *bundle, size_t index)
{
    const struct export_span *span = &bundle->request->spans[index];
    write_comment(out, "\n/* ", " */\n", "The selector of %s.", problem_label(&span->span).text);
    fprintf(out, "static inline int hone0_span_%zu(const long *dim, long *bytes)\n{\n", index + 1);
    write_branch(out, bundle, span, span->selector.nodes, 4);
    fputs("    return 0;\n}\n", out);
}

static void write_neighbour(FILE *out, const char *function, size_t number,
                            const struct problem *problem)
{
    fprintf(out, "    {hone0_%s_%zu, {", function, number);
    for (size_t i = 0; i < problem->op->dim_count; i++)
        fprintf(out, "{%.17g, %.17g}, ", log2((double)problem_least(problem, i)),
                log2((double)problem->dims[i]));
    fputs("{0, 0}}},\n", out);
}

static void write_nearest(FILE *out, const struct bundle *bundle)
{
    const struct export_request *request = bundle->request;
    for (size_t i = 0; i < bundle->part_count && bundle->parts[i].candidate.kernel; i++) {
        fprintf(out, "\nstatic inline int hone0_only_%zu(const long *dim, long *bytes)\n{\n",
                i + 1);
        write_attempt(out, 4, i);
        fputs("    return 0;\n}\n", out);
    }
    fprintf(out,
            "\nenum { HONE0_DIMS = %zu };\n"
            "static const struct {\n    int (*choose)(const long *, long *);\n"
            "    double logs[HONE0_DIMS + 1][2]; /* of the least and the greatest size */\n} "
            "hone0_tuned[] = {\n",
            bundle->problem->op->dim_count);
    for (size_t i = 0; i < request->winner_count; i++)
        if (!request->winners[i].is_of_span)
            write_neighbour(out, "only", bundle->part_near[i] + 1, &request->winners[i].problem);
    for (size_t i = 0; i < request->span_count; i++)
        write_neighbour(out, "span", i + 1, &request->spans[i].span);
    fprintf(out, "};\n%s", nearest_support);
}

/* Whether a winner has its own shape, which begins with the first `count` dims of `like`'s. */
static bool begins_like(const struct export_winner *winner, const struct export_winner *like,
                        size_t count)
{
    return !winner->is_of_span && memcmp(winner->problem.dims, like->problem.dims,
                                         count * sizeof *like->problem.dims) == 0;
}

/* Writes nested switches, from dim number `dim` on, for the tuned shapes that begin like that of
 * winner number `first`, which is the first of them. */
static void write_tuned_shapes(FILE *out, const struct bundle *bundle, size_t first, size_t dim)
{
    const struct export_winner *winners = bundle->request->winners;
    int indent = 4 + 4 * (int)dim;
    if (dim == bundle->problem->op->dim_count) {
        write_attempt(out, indent, bundle->part_of[first]);
        return;
    }
    fprintf(out, "%*sswitch (dim[%zu]) {\n", indent, "", dim);
    for (size_t i = first; i < bundle->request->winner_count; i++) {
        if (!begins_like(&winners[i], &winners[first], dim))
            continue;
        size_t earlier = first;
        while (!begins_like(&winners[earlier], &winners[i], dim + 1))
            earlier++;
        if (earlier < i)
            continue;
        fprintf(out, "%*scase %" PRId64 ":\n", indent, "", winners[i].problem.dims[dim]);
        write_tuned_shapes(out, bundle, i, dim + 1);
        fprintf(out, "%*s    break;\n", indent, "");
    }
    fprintf(out, "%*s}\n", indent, "");
}

static void write_span_test(FILE *out, const struct problem *span, size_t number)
{
    fputs("    if (", out);
    for (size_t i = 0; i < span->op->dim_count; i++)
        fprintf(out, "dim[%1$zu] >= %2$" PRId64 " && dim[%1$zu] <= %3$" PRId64 " && ", i,
                problem_least(span, i), span->dims[i]);
    fprintf(out, "(part = hone0_span_%zu(dim, bytes)))\n        return part;\n", number);
}

void write_chooser(FILE *out, const struct bundle *bundle)
{
    const struct export_request *request = bundle->request;
    bool has_several = request->winner_count > 1;
    fputs(formula_support, out);
    if (!bundle_is_for_cpu(bundle))
        fprintf(out, "\nenum { HONE0_LAUNCH_ARGS = %d, HONE0_SHARED_BYTES = %" PRId64 " };\n%s",
                MAX_LAUNCH_ARGS, request->facts.of[FACT_SHARED_BYTES], launch_support);
    for (size_t i = 0; i < bundle->part_count; i++)
        if (bundle->parts[i].candidate.kernel)
            write_need(out, bundle, i);
    for (size_t i = 0; has_several && i < request->span_count; i++)
        write_selector(out, bundle, i);
    if (has_several)
        write_nearest(out, bundle);
    fputs("\n/* On a tuned shape, the compiler folds the test to a constant. */\n"
          "static inline int hone0_choose(const long *dim, long *bytes)\n{\n",
          out);
    fputs(has_several ? "    int part;\n" : "", out);
    if (!request->winners->is_of_span)
        write_tuned_shapes(out, bundle, 0, 0);
    for (size_t i = 0; has_several && i < request->span_count; i++)
        write_span_test(out, &request->spans[i].span, i + 1);
    fputs(has_several ? "    if ((part = hone0_nearest(dim, bytes)))\n        return part;\n" : "",
          out);
    for (size_t i = 0; i < bundle->part_count; i++) {
        const struct part *part = &bundle->parts[i];
        if (part->candidate.kernel &&
            (part->is_fallback || (part->winner && (!has_several || part->winner->is_of_span))))
            write_attempt(out, 4, i);
    }
    fputs("    *bytes = 0;\n    return 0;\n}\n", out);
}
