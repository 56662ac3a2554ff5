#include "tuner/toolchain/glue.h"

#include <ctype.h>
#include <inttypes.h>

#include "tuner/catalog/source.h"
#include "tuner/toolchain/toolchain.h"

#define MACROS_HEADING "#line 1 \"<the knobs>\"\n"
#define GUARD "HONE_KNOB_"

/* A macro through which hone tells a source what to do: a knob, an option or a dim. */
struct glue_macro {
    char name[2 * NAME_SIZE], value[VALUE_TEXT_SIZE];
    const char *noun;
};

enum { MAX_MACROS = MAX_OPTIONS + MAX_DIMS + MAX_KNOBS };

static void write_in_capitals(char *to, size_t size, const char *prefix, const char *name)
{
    text_format(to, size, "%s%s", prefix, name);
    for (; *to; to++)
        *to = (char)toupper((unsigned char)*to);
}

bool glue_uses_type(const struct problem *problem, enum type type)
{
    for (size_t i = 0; i < problem->op->arg_count; i++)
        if (problem->op->args[i].types[problem->dtype] == type)
            return true;
    return problem->dtype == type;
}

bool glue_has_dtype(const struct candidate *candidate, const struct problem *problem)
{
    return candidate ? kernel_has_dtype_macros(candidate->kernel)
                     : op_is_generic(problem->op) || !problem->op->entry;
}

static void define_problem(FILE *out, const struct candidate *candidate,
                           const struct problem *problem)
{
    if (!glue_has_dtype(candidate, problem))
        return;
    const struct type_info *dtype = type_info(problem->dtype);
    fprintf(out, "#define DTYPE_BYTES %zu\n", dtype->bytes);
    const struct toolchain *toolchain = candidate ? candidate->kernel->toolchain : &cc_toolchain;
    char macro[NAME_SIZE];
    write_in_capitals(macro, sizeof macro, "DTYPE_", dtype->name);
    fprintf(out, "#define %s 1\n", macro);
    for (const struct arg *arg = problem->op->args;
         arg < problem->op->args + problem->op->arg_count; arg++) {
        enum type type = arg->types[problem->dtype];
        if (arg->has_own_type)
            fprintf(out, "#define %s %s\n", arg->type_name,
                    type == problem->dtype ? "T" : toolchain_type_name(toolchain, type));
    }
}

static struct glue_macro number_macro(const char *noun, const char *prefix, const char *name,
                                      int64_t value)
{
    struct glue_macro macro = {.noun = noun};
    write_in_capitals(macro.name, sizeof macro.name, prefix, name);
    text_format(macro.value, sizeof macro.value, "%" PRId64, value);
    return macro;
}

/* Returns how many there are. */
static size_t list_macros(struct glue_macro macros[MAX_MACROS], const struct candidate *candidate,
                          const struct problem *problem, bool all_constant)
{
    const struct op *op = problem->op;
    const struct kernel *kernel = candidate ? candidate->kernel : NULL;
    size_t count = 0;
    for (size_t i = 0; i < op->option_count; i++)
        macros[count++] = number_macro("option", "", op->options[i].name, problem->options[i]);
    for (size_t i = 0; kernel && i < op->dim_count; i++)
        if (kernel_fixed_dims(kernel, problem) >> i & 1)
            macros[count++] = number_macro("dim", "SHAPE_", op->dims[i].name, problem->dims[i]);
    for (size_t i = 0; kernel && i < kernel->knob_count; i++) {
        const struct knob *knob = &kernel->knobs[i];
        const struct value *value = config_get(&candidate->config, knob->name);
        if (!knob->has_macro)
            continue;
        struct glue_macro *macro = &macros[count++];
        macro->noun = "knob";
        text_copy(macro->name, sizeof macro->name, knob->macro);
        if (knob->runtime && all_constant)
            text_format(macro->value, sizeof macro->value, "(%" PRId64 "L)", value->number);
        else if (knob->runtime)
            text_format(macro->value, sizeof macro->value, "(+hone_knobs[%zu])", i);
        else if (value_is_name(value))
            text_copy(macro->value, sizeof macro->value, value->name);
        else
            text_format(macro->value, sizeof macro->value, "%" PRId64 "%s", value->number,
                        knob->takes_reals ? ".0" : "");
    }
    return count;
}

/* A #define in the source or in any header would take a knob's place with a warning at most, and
 * every config would be the same code. So each of these macros stands for a guard macro, which
 * holds the value, and glue_check_macros has the preprocessor say whether it still does after the
 * source. */
void glue_define_macros(FILE *out, const struct candidate *candidate, const struct problem *problem)
{
    struct glue_macro macros[MAX_MACROS];
    size_t count = list_macros(macros, candidate, problem, false);
    define_problem(out, candidate, problem);
    fputs(MACROS_HEADING, out);
    for (const struct glue_macro *each = macros; each < macros + count; each++)
        fprintf(out,
                "#ifdef %1$s\n#error %1$s is a macro already, from the flags, the compiler or "
                "hone: take it out of the flags, or rename the %3$s\n#endif\n"
                "#define %1$s " GUARD "%1$s\n#define " GUARD "%1$s %2$s\n",
                each->name, each->value, each->noun);
}

/* A source may end with an #undef of one of these macros that it never defines. */
void glue_check_macros(FILE *out, const struct candidate *candidate, const struct problem *problem,
                       const char *source)
{
    struct glue_macro macros[MAX_MACROS];
    size_t count = list_macros(macros, candidate, problem, false);
    fputs(MACROS_HEADING, out);
    for (const struct glue_macro *each = macros; each < macros + count; each++) {
        const char *macro = each->name;
        bool is_own = source_has_directive(source, "define", macro);
        fprintf(out, "#undef " GUARD "%1$s\n#define " GUARD "%1$s -8191\n#if %1$s == -8191\n",
                macro);
        if (!is_own && source_has_directive(source, "undef", macro))
            fprintf(out, "#elif !defined %s\n", macro);
        if (is_own)
            fprintf(out,
                    "#else\n#error the source defines %1$s itself, so the %2$s would do nothing: "
                    "delete that #define, or put it under #ifndef %1$s\n",
                    macro, each->noun);
        else
            fprintf(out,
                    "#else\n#error a header that the source includes redefines %1$s, so the %2$s "
                    "would do nothing: rename the %2$s\n",
                    macro, each->noun);
        fprintf(out, "#endif\n#undef " GUARD "%1$s\n#define " GUARD "%1$s %2$s\n", macro,
                each->value);
    }
}

void glue_write_constants(FILE *out, const struct candidate *candidate,
                          const struct problem *problem)
{
    struct glue_macro macros[MAX_MACROS];
    size_t count = list_macros(macros, candidate, problem, true);
    define_problem(out, candidate, problem);
    for (size_t i = 0; i < count; i++)
        fprintf(out, "#define %s %s\n", macros[i].name, macros[i].value);
}
