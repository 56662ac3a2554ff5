#include "tuner/export/command.h"

#include "tuner/confine/flags.h"

/* Given one of these, the compiler's driver links in code that changes the floating-point mode of
 * any process that loads the library. -Wp hands a flag to the compiler proper, past the driver. */
static const struct {
    const char *flag, *replacement;
} mode_flags[] = {
    {"-ffast-math", "-Wp,-ffast-math"},
    {"-Ofast", "-Wp,-ffast-math"},
    {"-funsafe-math-optimizations", "-Wp,-funsafe-math-optimizations"},
    {"-mdaz-ftz", NULL},
    {"-mpc32", NULL},
    {"-mpc64", NULL},
    {"-mpc80", NULL},
};

/* What -ffast-math stands for. */
static const char *const math_flags[] = {
    "-funsafe-math-optimizations", "-fassociative-math", "-freciprocal-math", "-ffinite-math-only",
    "-fno-signed-zeros",           "-fno-trapping-math", "-fno-math-errno",   "-fcx-limited-range"};

/* Whether a flag is a -D that can be written as a #define, and need not be on the command. */
static bool is_macro(const char *flag)
{
    if (strncmp(flag, "-D", 2) != 0)
        return false;
    size_t length = text_identifier_length(flag + 2);
    const char *rest = flag + 2 + length;
    return length > 0 && (!*rest || *rest == '=') && !strpbrk(rest, "\n\r\\") &&
           !strstr(rest, "/*");
}

void command_define_macros(FILE *out, const struct kernel *kernel)
{
    for (const char **flag = kernel->flags; *flag; flag++) {
        if (!is_macro(*flag))
            continue;
        const char *name = *flag + 2, *value = strchr(name, '=');
        fprintf(out, "#define %.*s %s\n", (int)text_identifier_length(name), name,
                value ? value + 1 : "1");
    }
}

void command_write_strict_math(FILE *out, const struct kernel *kernel)
{
    const char *const *flags = kernel ? kernel->flags : NULL;
    if (flags_have(flags, "-ffast-math") || flags_have(flags, "-Ofast"))
        return;
    fputs("#if defined __GCC_IEC_559 && !__GCC_IEC_559 && !defined __clang__\n"
          "#pragma GCC optimize(\"-fno-fast-math\"",
          out);
    for (size_t i = 0; i < LENGTH(math_flags); i++)
        if (flags_have(flags, math_flags[i]))
            fprintf(out, ", \"%s\"", math_flags[i]);
    fputs(")\n#endif\n", out);
}

/* The flag as the build command has it, or NULL if the command leaves it out. */
static const char *as_stated(const char *flag)
{
    for (size_t i = 0; i < LENGTH(mode_flags); i++)
        if (strcmp(flag, mode_flags[i].flag) == 0)
            return mode_flags[i].replacement;
    return is_macro(flag) ? NULL : flag;
}

void command_add_kernel_flags(struct argv *argv, const struct bundle *bundle)
{
    for (size_t i = 0; i < bundle->part_count; i++) {
        const struct kernel *kernel = bundle_new_kernel(bundle, i);
        for (size_t j = 0; kernel && kernel->flags[j]; j++)
            if (as_stated(kernel->flags[j]))
                argv_add(argv, "%s", as_stated(kernel->flags[j]));
        for (size_t j = 0; kernel && kernel->link[j]; j++)
            argv_add(argv, "-l%s", kernel->link[j]);
    }
}
