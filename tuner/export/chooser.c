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
    write_every_dim(out, kernel->op,
                    kernel->specialize ? "=="
                    : takes_zero       ? ">="
                                       : ">",
                    kernel->specialize ? &part->problem : NULL);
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

static void write_nearest(FILE *out, const struct bundle *bundle)
{
    size_t dim_count = bundle->problem->op->dim_count;
    fprintf(out,
            "\nenum { HONE0_DIMS = %zu };\n"
            "static const struct {\n    int part;\n    long (*need)(const long *);\n"
            "    double logs[HONE0_DIMS + 1];\n} hone0_tuned[] = {\n",
            dim_count);
    for (size_t i = 0; i < bundle->request->winner_count; i++) {
        size_t number = bundle->part_near[i] + 1;
        fprintf(out, "    {%zu, hone0_need_%zu, {", number, number);
        for (size_t j = 0; j < dim_count; j++)
            fprintf(out, "%.17g, ", log2((double)bundle->request->winners[i].problem.dims[j]));
        fputs("0}},\n", out);
    }
    fprintf(out, "};\n%s", nearest_support);
}

static void write_attempt(FILE *out, size_t index)
{
    fprintf(out, "(*bytes = hone0_need_%zu(dim)) >= 0)\n        return %zu;\n", index + 1,
            index + 1);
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
    if (has_several)
        write_nearest(out, bundle);
    fputs("\n/* On a tuned shape, the compiler folds the test to a constant. */\n"
          "static inline int hone0_choose(const long *dim, long *bytes)\n{\n",
          out);
    for (size_t i = 0; i < request->winner_count; i++) {
        fputs("    if (", out);
        write_every_dim(out, bundle->problem->op, "==", &request->winners[i].problem);
        fputs(" && ", out);
        write_attempt(out, bundle->part_of[i]);
    }
    if (has_several)
        fputs("    int part = hone0_nearest(dim, bytes);\n    if (part)\n        return part;\n",
              out);
    for (size_t i = 0; i < bundle->part_count; i++) {
        const struct part *part = &bundle->parts[i];
        if (part->candidate.kernel && (part->is_fallback || (part->winner && !has_several))) {
            fputs("    if (", out);
            write_attempt(out, i);
        }
    }
    fputs("    *bytes = 0;\n    return 0;\n}\n", out);
}
