#include "tuner/export/packed.h"

#include <inttypes.h>

enum { SECTION_ALIGN = 64 };
enum constants { DIMS_ONLY, ALL_CONSTANTS };

/* Writes the constant arguments, as parameters or by their names alone. Returns how many there are.
 */
static size_t write_constants(FILE *out, const struct bundle *bundle, enum constants which,
                              bool with_types)
{
    const struct op *op = bundle->problem->op;
    size_t count = 0;
    for (size_t i = 0; i < op->arg_count; i++) {
        const struct arg *arg = &op->args[i];
        bool is_dim = arg->role == ROLE_SCALAR;
        if (!(op->constant_args >> i & 1) || (which == DIMS_ONLY && !is_dim))
            continue;
        fputs(count++ ? ", " : "", out);
        if (with_types)
            fprintf(out, "%s%s %s", is_dim ? "" : "const ",
                    type_info(arg->types[bundle->problem->dtype])->c_name, is_dim ? "" : "*");
        fprintf(out, "%s%s", with_types || is_dim ? "" : "(void *)", arg->name);
    }
    return count;
}

static void write_heads(FILE *out, const struct bundle *bundle, bool is_pack)
{
    fprintf(out, is_pack ? "void %s_pack(" : "unsigned long %s_packed_bytes(",
            bundle->request->symbol);
    size_t count = write_constants(out, bundle, is_pack ? ALL_CONSTANTS : DIMS_ONLY, true);
    fputs(is_pack ? ", void *packed)" : count ? ")" : "void)", out);
}

/* A dim that is not constant is 1 here, and nothing reads it. */
static void write_constant_dims(FILE *out, const struct bundle *bundle)
{
    const struct op *op = bundle->problem->op;
    fputs("\n{\n    const long hone0_dim[] __attribute__((unused)) = {", out);
    for (size_t dim = 0; dim < op->dim_count; dim++) {
        const char *name = "1";
        for (size_t i = 0; i < op->arg_count; i++)
            if (op->constant_args >> i & 1 && op->args[i].role == ROLE_SCALAR &&
                strcmp(expr_text(op->args[i].amount), op->dims[dim].name) == 0)
                name = op->args[i].name;
        fprintf(out, "(long)%s, ", name);
    }
    fputs("0};\n", out);
}

/* A build for one shape may pack for that shape, whatever its knobs. */
static bool pack_alike(const struct part *a, const struct part *b)
{
    const struct kernel *kernel = a->candidate.kernel;
    bool alike = a == b || (kernel == b->candidate.kernel && !kernel->specialize &&
                            a->least_cpu == b->least_cpu);
    for (size_t i = 0; alike && i < kernel->knob_count; i++)
        alike = !(kernel->packing_knobs >> i & 1) ||
                value_equal(config_get(&a->candidate.config, kernel->knobs[i].name),
                            config_get(&b->candidate.config, kernel->knobs[i].name));
    return alike;
}

/* The number of the first part that packs as this one does, which names their section. */
static size_t section_of(const struct bundle *bundle, size_t index)
{
    size_t first = 0;
    while (!pack_alike(&bundle->parts[index], &bundle->parts[first]))
        first++;
    return first + 1;
}

/* Defines hone0_packed_bytes_N, which is negative if the constant dims alone rule the part out. */
static void write_bytes(FILE *out, const struct bundle *bundle, size_t index)
{
    const struct part *part = &bundle->parts[index];
    const struct kernel *kernel = part->candidate.kernel;
    const struct op *op = kernel->op;
    uint64_t other_dims = (((UINT64_C(1) << op->dim_count) - 1) & ~(uint64_t)op->constant_dims)
                          << (FACT_COUNT + SLOT_DIMS);
    struct value slots[MAX_VARIABLES];
    struct formula_scope scope = bundle_scope(bundle, part, slots);
    fprintf(out,
            "\nstatic inline long hone0_packed_bytes_%zu(const long *dim)\n{\n    int fault = 0;\n "
            "   if (!(1",
            index + 1);
    if (part->least_cpu)
        fprintf(out, " && HONE0_HAS_PART_%zu", index + 1);
    for (size_t i = 0; i < op->dim_count; i++) {
        bool is_fixed = kernel_fixed_dims(kernel, &part->problem) >> i & 1;
        if (op->constant_dims >> i & 1)
            fprintf(out, " && dim[%zu] %s %" PRId64, i, is_fixed ? "==" : ">",
                    is_fixed ? part->problem.dims[i] : 0);
    }
    for (size_t i = 0; i < kernel->constraint_count; i++) {
        if (!formula_reads_dims(kernel->constraints[i], &scope) ||
            expr_slots(kernel->constraints[i]) & other_dims)
            continue;
        fputs(" && ", out);
        formula_write_truth(out, kernel->constraints[i], &scope);
    }
    fputs("))\n        return -1;\n    long bytes = ", out);
    formula_write(out, kernel->packed_bytes, &scope);
    fprintf(out, ";\n    return fault || bytes < 0 ? -1 : (bytes + %d) & -%d;\n}\n",
            SECTION_ALIGN - 1, SECTION_ALIGN);
}

static void write_section_size(FILE *out, const struct bundle *bundle, size_t section)
{
    fprintf(out, "\nstatic inline long hone0_section_%zu(const long *dim)\n{\n    long bytes;\n",
            section);
    for (size_t i = 0; i < bundle->part_count; i++)
        if (part_packs(&bundle->parts[i]) && section_of(bundle, i) == section)
            fprintf(out,
                    "    if ((bytes = hone0_packed_bytes_%zu(dim)) >= 0)\n        return bytes;\n",
                    i + 1);
    fputs("    return 0;\n}\n", out);
}

/* Writes the sum of the sizes of the sections before number `end`. */
static void write_offset(FILE *out, const struct bundle *bundle, size_t end, const char *dims)
{
    fputs("    return 0", out);
    for (size_t i = 0; i + 1 < end; i++)
        if (part_packs(&bundle->parts[i]) && section_of(bundle, i) == i + 1)
            fprintf(out, " + hone0_section_%zu(%s)", i + 1, dims);
    fputs(";\n}\n", out);
}

/* The first part of a section that can take the dims packs it. */
static void write_pack(FILE *out, const struct bundle *bundle)
{
    write_heads(out, bundle, true);
    write_constant_dims(out, bundle);
    for (size_t section = 1; section <= bundle->part_count; section++) {
        const char *opening = "    if";
        for (size_t i = 0; i < bundle->part_count; i++) {
            if (!part_packs(&bundle->parts[i]) || section_of(bundle, i) != section)
                continue;
            fprintf(out,
                    "%1$s (hone0_packed_bytes_%2$zu(hone0_dim) >= 0)\n        hone0_pack_%2$zu(",
                    opening, i + 1);
            write_constants(out, bundle, ALL_CONSTANTS, false);
            fprintf(out, ", (char *)packed + hone0_packed_at_%zu(hone0_dim));\n", i + 1);
            opening = "    else if";
        }
    }
    fputs("}\n", out);
}

void write_packing(FILE *out, const struct bundle *bundle)
{
    static const char exported[] = "\n__attribute__((visibility(\"default\"))) ";
    for (size_t i = 0; i < bundle->part_count; i++)
        if (part_packs(&bundle->parts[i]))
            write_bytes(out, bundle, i);
    for (size_t i = 0; i < bundle->part_count; i++) {
        if (!part_packs(&bundle->parts[i]))
            continue;
        if (section_of(bundle, i) == i + 1)
            write_section_size(out, bundle, i + 1);
        fprintf(out, "\nstatic inline long hone0_packed_at_%zu(const long *dim)\n{\n", i + 1);
        write_offset(out, bundle, section_of(bundle, i), "dim");
    }
    fputs(exported, out);
    write_heads(out, bundle, false);
    write_constant_dims(out, bundle);
    write_offset(out, bundle, bundle->part_count + 1, "hone0_dim");
    fputs(exported, out);
    write_pack(out, bundle);
}

/* With no memory to pack into, the reference runs. */
void write_packing_call(FILE *out, const struct bundle *bundle, const char *function)
{
    const char *symbol = bundle->request->symbol;
    fprintf(out, "    char *hone0_own = __builtin_malloc(%s_packed_bytes(", symbol);
    write_constants(out, bundle, DIMS_ONLY, false);
    fprintf(out,
            ") + %1$d);\n    if (hone0_own) {\n        packed = hone0_own + (-(unsigned "
            "long)hone0_own & %2$d);\n        %3$s_pack(",
            SECTION_ALIGN, SECTION_ALIGN - 1, symbol);
    write_constants(out, bundle, ALL_CONSTANTS, false);
    fprintf(out, ", (void *)packed);\n    }\n    (hone0_own ? %s : hone0_reference)(", function);
    write_arguments(out, bundle);
    fputs(", packed);\n    __builtin_free(hone0_own);\n}\n", out);
}

void write_packing_advice(FILE *out, const struct bundle *bundle)
{
    fprintf(out,
            " * Pack the constant arguments once, into memory that is aligned to %d bytes:\n *   ",
            SECTION_ALIGN);
    write_heads(out, bundle, false);
    fputs(";\n *   ", out);
    write_heads(out, bundle, true);
    fprintf(out,
            ";\n * Then give that to each call of %s as its last argument. With NULL, each call "
            "packs anew.\n",
            bundle->request->symbol);
}
