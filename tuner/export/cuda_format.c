/* The format of an exported CUDA file, which nvcc builds. Its functions use CUDA's runtime API. */
#include "tuner/confine/flags.h"
#include "tuner/export/isolate/isolate.h"
#include "tuner/export/sections.h"
#include "tuner/export/support.h"
#include "tuner/toolchain/nvcc.h"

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

/* An entry's name may hold the part's macros, which end with the part. */
static void write_entry_names(FILE *out, const struct bundle *bundle, const struct part *part)
{
    const struct launch_rules *rules = &part->candidate.kernel->launches;
    struct value slots[MAX_VARIABLES];
    struct formula_scope scope = bundle_scope(bundle, part, slots);
    for (size_t i = 0; i < rules->count; i++)
        if (!is_never_wanted(&rules->items[i], &scope))
            fprintf(out, "\nconstexpr auto hone0_entry_%zu = &%s;\n", i, rules->items[i].entry);
}

/* Returns the argument through which a caller gives the buffer's leading_dim, or NULL. */
static const struct arg *find_stride(const struct op *op, const struct arg *buffer)
{
    for (const struct arg *arg = op->args; buffer->leading_dim && arg < op->args + op->arg_count;
         arg++)
        if (arg->role == ROLE_SCALAR &&
            strcmp(expr_text(arg->amount), expr_text(buffer->leading_dim)) == 0)
            return arg;
    return NULL;
}

/* Defines hone0_map_P_L_M, which makes tensor map M of launch L of part P. */
static void write_map_function(FILE *out, const struct bundle *bundle, size_t index, size_t launch,
                               size_t map)
{
    const struct part *part = &bundle->parts[index];
    const struct op *op = part->problem.op;
    const struct tensor_map_rule *rule = &part->candidate.kernel->launches.items[launch].maps[map];
    const struct arg *arg = &op->args[rule->arg];
    enum type type = arg->types[part->problem.dtype];
    struct value slots[MAX_VARIABLES], op_slots[MAX_VARIABLES] = {0};
    struct formula_scope scope = bundle_scope(bundle, part, slots);
    struct formula_scope op_scope = {op_slots, SLOT_DIMS, op->dim_count};
    size_t last = arg->axis_count - 1;
    problem_fill_slots(&part->problem, op_slots);
    fprintf(
        out,
        "\nstatic cudaError_t hone0_map_%zu_%zu_%zu(CUtensorMap *map, const long *dim, "
        "const void *data, long row)\n{\n    int fault = 0;\n    long lengths[%zu], box[%zu];\n",
        index + 1, launch, map, last + 1, last + 1);
    for (size_t i = 0; i <= last; i++) {
        fprintf(out, "    lengths[%zu] = ", i);
        if (arg->transposed && i + 1 >= last) {
            formula_write_truth(out, arg->transposed, &op_scope);
            fputs(" ? ", out);
            formula_write(out, arg->shape[2 * last - 1 - i], &op_scope);
            fputs(" : ", out);
        }
        formula_write(out, arg->shape[i], &op_scope);
        fprintf(out, ";\n    box[%zu] = ", i);
        formula_write(out, rule->box[i], &scope);
        fputs(";\n", out);
    }
    if (!find_stride(op, arg)) {
        fputs("    row = ", out);
        if (arg->leading_dim)
            formula_write(out, arg->leading_dim, &op_scope);
        else
            fprintf(out, "lengths[%zu]", last);
        fputs(";\n", out);
    }
    fputs("    long swizzle = ", out);
    if (rule->swizzle_bytes)
        formula_write(out, rule->swizzle_bytes, &scope);
    fprintf(
        out,
        "%s;\n    (void)dim;\n    return fault ? cudaErrorInvalidValue\n"
        "                 : hone0_map(map, data, %u, %zu, %zu, lengths, row, box, swizzle);\n}\n",
        rule->swizzle_bytes ? "" : "0", tensor_map_data_type(type), type_info(type)->bytes,
        last + 1);
}

static bool has_tensor_maps(const struct bundle *bundle)
{
    for (size_t i = 0; i < bundle->part_count; i++) {
        const struct launch_rules *rules = &bundle->parts[i].candidate.kernel->launches;
        for (size_t j = 0; j < rules->count; j++)
            if (rules->items[j].map_count > 0)
                return true;
    }
    return false;
}

static void write_map_functions(FILE *out, const struct bundle *bundle)
{
    fputs(has_tensor_maps(bundle) ? tensor_map_support : "", out);
    for (size_t i = 0; i < bundle->part_count; i++) {
        const struct launch_rules *rules = &bundle->parts[i].candidate.kernel->launches;
        for (size_t launch = 0; launch < rules->count; launch++)
            for (size_t map = 0; map < rules->items[launch].map_count; map++)
                write_map_function(out, bundle, i, launch, map);
    }
}

static void write_launch(FILE *out, const struct part *part, size_t number, size_t index)
{
    const struct op *op = part->problem.op;
    const struct launch_rule *rule = &part->candidate.kernel->launches.items[index];
    fprintf(out, "        if (hone0_status == cudaSuccess && hone0_launches[%zu].is_wanted) {\n",
            index);
    for (size_t i = 0; i < rule->map_count; i++) {
        const struct arg *buffer = &op->args[rule->maps[i].arg], *stride = find_stride(op, buffer);
        fprintf(out,
                "            CUtensorMap hone0_map_%3$zu;\n"
                "            if ((hone0_status = hone0_map_%1$zu_%2$zu_%3$zu(&hone0_map_%3$zu, "
                "hone0_dim, %4$s, %5$s)))\n                return hone0_status;\n",
                number, index, i, buffer->name, stride ? stride->name : "0");
    }
    fputs("            void *hone0_parameters[] = {", out);
    for (size_t i = 0, map = 0; i < rule->arg_count; i++) {
        size_t from = rule->args[i].from;
        if (from == FROM_TENSOR_MAP)
            fprintf(out, "&hone0_map_%zu, ", map++);
        else if (from == FROM_NUMBER)
            fprintf(out, "&hone0_launches[%zu].numbers[%zu], ", index, i);
        else
            fprintf(out, "&%s, ",
                    from == FROM_WORK ? "hone0_work" : part->problem.op->args[from].name);
    }
    fprintf(out,
            "nullptr};\n            hone0_status = hone0_start(%s::hone0_entry_%zu, "
            "hone0_launches[%zu], "
            "hone0_parameters, hone0_stream);\n        }\n",
            part->prefix, index, index);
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
            write_launch(out, part, index + 1, i);
    fputs("        return hone0_status;\n    }\n", out);
}

void cuda_write_work_bytes(FILE *out, const struct bundle *bundle)
{
    const struct op *op = bundle->problem->op;
    fprintf(out, "\n" CUDA_EXPORTED "size_t %s_work_bytes(", bundle->request->symbol);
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
    write_map_functions(out, bundle);
    cuda_write_work_bytes(out, bundle);
    fprintf(out, "\n" CUDA_EXPORTED "cudaError_t %s(", bundle->request->symbol);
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

void cuda_add_kernel_flags(struct argv *argv, const struct bundle *bundle)
{
    struct argv flags = {.arena = argv->arena};
    bundle_add_kernel_flags(&flags, bundle);
    argv->lacked_memory |= flags.lacked_memory;
    for (size_t i = 0; !flags.lacked_memory && i < flags.count; i++)
        nvcc_add_flag(argv, flags.words[i]);
}

static void add_command(struct argv *before, struct argv *after, struct bundle *bundle)
{
    argv_add_all(before, (const char *const[]){"-O3", "-shared", "-Xcompiler", "-fPIC", NULL});
    if (!any_part_has_option(bundle, "-std=", "--std="))
        argv_add(before, "-std=c++17");
    if (!any_part_has_option(bundle, "-arch=", "--gpu-architecture="))
        argv_add(before, "-arch=sm_%d", (int)bundle->request->facts.of[FACT_COMPUTE_CAPABILITY]);
    cuda_add_kernel_flags(after, bundle);
    if (has_tensor_maps(bundle))
        argv_add(after, "-lcuda");
}

static void write_preamble(FILE *out, const struct bundle *bundle)
{
    fputs(has_tensor_maps(bundle) ? "#include <cuda.h>\n" : "", out);
    fputs("#include <cuda_runtime.h>\n"
          "#ifdef __NVCC__\n#pragma nv_diag_suppress declared_but_not_referenced\n#endif\n",
          out);
}

const struct export_format cuda_format = {
    .toolchain = &nvrtc_toolchain,
    .device = DEVICE_CUDA,
    .compiler = "nvcc",
    .extension = "cu",
    .add_command = add_command,
    .write_preamble = write_preamble,
    .write_part_ending = write_entry_names,
    .isolate = isolate_cuda,
    .write_entry = write_entry,
};
