/* The format of an exported CUDA file, which nvcc builds. Its functions use CUDA's runtime API. */
#include "tuner/confine/flags.h"
#include "tuner/export/isolate/isolate.h"
#include "tuner/export/sections.h"
#include "tuner/export/support.h"

#define EXPORTED "extern \"C\" __attribute__((visibility(\"default\"))) "

/* Defines hone0_count_N for each buffer: its elements, with no padding. */
static void write_counts(FILE *out, const struct bundle *bundle)
{
    const struct op *op = bundle->problem->op;
    struct value slots[MAX_VARIABLES] = {0};
    struct formula_scope scope = {slots, SLOT_DIMS, op->dim_count};
    problem_fill_slots(bundle->problem, slots);
    for (size_t i = 0; i < op->arg_count; i++) {
        if (op->args[i].role == ROLE_SCALAR)
            continue;
        fprintf(out,
                "\nHONE0_INLINE long hone0_count_%zu(const long *dim)\n{\n    int fault = 0;\n"
                "    long count = ",
                i);
        formula_write(out, op->args[i].amount, &scope);
        fputs(";\n    (void)dim;\n    return fault ? -1 : count;\n}\n", out);
    }
}

static void write_constant(FILE *out, const struct part *part, const struct constant *constant)
{
    const struct arg *arg = &part->problem.op->args[constant->arg];
    fprintf(out,
            "        if (hone0_status == cudaSuccess)\n"
            "            hone0_status = cudaMemcpyToSymbolAsync(%s::%s, ",
            part->prefix, constant->symbol);
    if (arg->role == ROLE_SCALAR)
        fprintf(out, "&%s, sizeof %s", arg->name, arg->name);
    else
        fprintf(out, "%s, (size_t)hone0_count_%zu(hone0_dim) * sizeof *%s", arg->name,
                constant->arg, arg->name);
    fputs(", 0, cudaMemcpyDefault, hone0_stream);\n", out);
}

/* A launch that this config never makes may name an entry that its #if leaves out. */
static bool is_never_wanted(const struct launch_rule *rule, const struct formula_scope *scope)
{
    return rule->condition && !formula_reads_dims(rule->condition, scope) &&
           !expr_holds(rule->condition, scope->slots);
}

static void write_launch(FILE *out, const struct part *part, size_t index)
{
    const struct launch_rule *rule = &part->candidate.kernel->launches.items[index];
    fprintf(out,
            "        if (hone0_status == cudaSuccess && hone0_launches[%zu].is_wanted) {\n"
            "            void *hone0_parameters[] = {",
            index);
    for (size_t i = 0; i < rule->arg_count; i++) {
        size_t from = rule->args[i].from;
        if (from == FROM_NUMBER)
            fprintf(out, "&hone0_launches[%zu].numbers[%zu], ", index, i);
        else
            fprintf(out, "&%s, ",
                    from == FROM_WORK ? "hone0_work" : part->problem.op->args[from].name);
    }
    fprintf(out,
            "nullptr};\n            hone0_status = hone0_start(%s::%s, hone0_launches[%zu], "
            "hone0_parameters, hone0_stream);\n        }\n",
            part->prefix, rule->entry, index);
}

static void write_case(FILE *out, const struct bundle *bundle, size_t index)
{
    const struct part *part = &bundle->parts[index];
    const struct launch_rules *rules = &part->candidate.kernel->launches;
    struct value slots[MAX_VARIABLES];
    struct formula_scope scope = bundle_scope(bundle, part, slots);
    fprintf(out,
            "    case %zu: {\n        struct hone0_launch hone0_launches[%zu];\n"
            "        hone0_launches_%zu(hone0_dim, hone0_launches);\n",
            index + 1, rules->count, index + 1);
    for (size_t i = 0; i < rules->constant_count; i++)
        write_constant(out, part, &rules->constants[i]);
    for (size_t i = 0; i < rules->count; i++)
        if (!is_never_wanted(&rules->items[i], &scope))
            write_launch(out, part, i);
    fputs("        return hone0_status;\n    }\n", out);
}

static void write_work_bytes(FILE *out, const struct bundle *bundle)
{
    const struct op *op = bundle->problem->op;
    fprintf(out, "\n" EXPORTED "size_t %s_work_bytes(", bundle->request->symbol);
    for (size_t i = 0; i < op->dim_count; i++)
        fprintf(out, "%slong %s", i ? ", " : "", op->args[bundle->dim_args[i]].name);
    fputs(")\n{\n", out);
    write_dims(out, bundle);
    fputs("    long hone0_bytes;\n    hone0_choose(hone0_dim, &hone0_bytes);\n"
          "    return (size_t)hone0_bytes;\n}\n",
          out);
}

static void write_entry(FILE *out, const struct bundle *bundle)
{
    const struct op *op = bundle->problem->op;
    fputs(start_support, out);
    write_counts(out, bundle);
    write_work_bytes(out, bundle);
    fprintf(out, "\n" EXPORTED "cudaError_t %s(", bundle->request->symbol);
    write_parameters(out, bundle);
    fputs(", void *hone0_work, cudaStream_t hone0_stream)\n{\n", out);
    write_dims(out, bundle);
    fputs("    long hone0_bytes;\n    cudaError_t hone0_status = cudaSuccess;\n"
          "    (void)hone0_work;\n    if (",
          out);
    const char *joint = "";
    for (size_t i = 0; i < op->arg_count; i++) {
        if (op->args[i].role == ROLE_OUT || op->args[i].role == ROLE_INOUT) {
            fprintf(out, "%shone0_count_%zu(hone0_dim) == 0", joint, i);
            joint = " && ";
        }
    }
    fprintf(out,
            "%s)\n        return cudaSuccess;\n"
            "    switch (hone0_choose(hone0_dim, &hone0_bytes)) {\n",
            *joint ? "" : "false");
    for (size_t i = 0; i < bundle->part_count; i++)
        write_case(out, bundle, i);
    fputs("    }\n    return cudaErrorInvalidValue;\n}\n", out);
}

static bool any_part_has_option(const struct bundle *bundle, const char *brief, const char *in_full)
{
    for (size_t i = 0; i < bundle->part_count; i++) {
        const char *const *flags = bundle->parts[i].flags;
        if (flags_have(flags, brief) || flags_have(flags, in_full))
            return true;
    }
    return false;
}

static void add_command(struct argv *before, struct argv *after, struct bundle *bundle)
{
    argv_add_all(before, (const char *const[]){"-O3", "-shared", "-Xcompiler", "-fPIC", NULL});
    if (!any_part_has_option(bundle, "-std=", "--std="))
        argv_add(before, "-std=c++17");
    if (!any_part_has_option(bundle, "-arch=", "--gpu-architecture="))
        argv_add(before, "-arch=sm_%d", (int)bundle->request->facts.of[FACT_COMPUTE_CAPABILITY]);
    bundle_add_kernel_flags(after, bundle);
}

static void write_preamble(FILE *out, const struct bundle *bundle)
{
    (void)bundle;
    fputs("#include <cuda_runtime.h>\n"
          "#ifdef __NVCC__\n#pragma nv_diag_suppress declared_but_not_referenced\n#endif\n",
          out);
}

static bool isolate_part(FILE *out, const struct bundle *bundle, size_t index, const char *text,
                         struct error *error)
{
    return isolate_cuda(out, text, bundle->parts[index].prefix, error);
}

const struct export_format cuda_format = {
    .toolchain = &nvrtc_toolchain,
    .device = DEVICE_CUDA,
    .compiler = "nvcc",
    .extension = "cu",
    .add_command = add_command,
    .write_preamble = write_preamble,
    .isolate_part = isolate_part,
    .write_entry = write_entry,
};
