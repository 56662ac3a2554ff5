#include "tuner/export/command.h"

#include <inttypes.h>

/* The C standard is the one that the daemon builds with. A vector that is wider than the target's
 * makes GCC warn of an ABI that static functions do not have. */
static const char *const cpu_words[] = {"-O3",   "-march=native", "-fopenmp",  "-shared",
                                        "-fPIC", "-std=gnu17",    "-Wno-psabi"};
static const char *const gpu_words[] = {"-O3", "-shared", "-Xcompiler", "-fPIC"};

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

bool command_flag_is_macro(const char *flag)
{
    if (strncmp(flag, "-D", 2) != 0)
        return false;
    size_t length = text_identifier_length(flag + 2);
    const char *rest = flag + 2 + length;
    return length > 0 && (!*rest || *rest == '=') && !strpbrk(rest, "\n\r\\") &&
           !strstr(rest, "/*");
}

static bool has_flag(const struct kernel *kernel, const char *start)
{
    for (size_t i = 0; kernel && kernel->flags[i]; i++)
        if (strncmp(kernel->flags[i], start, strlen(start)) == 0)
            return true;
    return false;
}

static bool any_has_flag(const struct bundle *bundle, const char *brief, const char *in_full)
{
    for (const struct part *part = bundle->parts; part < bundle->parts + bundle->part_count; part++)
        if (has_flag(part->candidate.kernel, brief) || has_flag(part->candidate.kernel, in_full))
            return true;
    return false;
}

void command_write_strict_math(FILE *out, const struct kernel *kernel)
{
    if (has_flag(kernel, "-ffast-math") || has_flag(kernel, "-Ofast"))
        return;
    fputs("#if defined __GCC_IEC_559 && !__GCC_IEC_559 && !defined __clang__\n"
          "#pragma GCC optimize(\"-fno-fast-math\"",
          out);
    for (size_t i = 0; i < LENGTH(math_flags); i++)
        if (has_flag(kernel, math_flags[i]))
            fprintf(out, ", \"%s\"", math_flags[i]);
    fputs(")\n#endif\n", out);
}

/* NULL if the flag is left out. */
static const char *as_stated(const char *flag)
{
    for (size_t i = 0; i < LENGTH(mode_flags); i++)
        if (strcmp(flag, mode_flags[i].flag) == 0)
            return mode_flags[i].replacement;
    return command_flag_is_macro(flag) ? NULL : flag;
}

static bool list_before(struct bundle *bundle, const char **word, struct error *error)
{
    if (bundle->device == DEVICE_CPU) {
        memcpy(word, cpu_words, sizeof cpu_words);
        return true;
    }
    word = mempcpy(word, gpu_words, sizeof gpu_words);
    if (!any_has_flag(bundle, "-std=", "--std="))
        *word++ = "-std=c++17";
    if (any_has_flag(bundle, "-arch=", "--gpu-architecture="))
        return true;
    char target[32];
    text_format(target, sizeof target, "-arch=sm_%" PRId64,
                bundle->request->facts.of[FACT_COMPUTE_CAPABILITY]);
    return (*word = arena_text(&bundle->arena, target, error)) != NULL;
}

static bool list_after(struct bundle *bundle, const char **word, struct error *error)
{
    bool starts_threads = false;
    for (size_t i = 0; i < bundle->part_count; i++) {
        const struct kernel *kernel = bundle_new_kernel(bundle, i);
        starts_threads |= bundle->parts[i].traits.starts_threads;
        for (size_t j = 0; kernel && kernel->flags[j]; j++)
            if ((*word = as_stated(kernel->flags[j])))
                word++;
        for (size_t j = 0; kernel && kernel->link[j]; j++) {
            size_t size = strlen(kernel->link[j]) + sizeof "-l";
            char *flag = arena_array(&bundle->arena, size, 1, error);
            if (!flag)
                return false;
            text_format(flag, size, "-l%s", kernel->link[j]);
            *word++ = flag;
        }
    }
    if (bundle->device != DEVICE_CPU)
        return true;
    if (starts_threads) /* They may outlive a call, and so their code must not be unloaded. */
        *word++ = "-Wl,-z,nodelete";
    *word = "-lm";
    return true;
}

bool command_make(struct bundle *bundle, struct command *command, struct error *error)
{
    size_t count = 3; /* for the two words that end the list, and its NULL */
    for (size_t i = 0; i < bundle->part_count; i++) {
        const struct kernel *kernel = bundle_new_kernel(bundle, i);
        for (size_t j = 0; kernel && kernel->flags[j]; j++)
            count++;
        for (size_t j = 0; kernel && kernel->link[j]; j++)
            count++;
    }
    command->before = arena_array(&bundle->arena, COMMAND_MAX_BEFORE, sizeof(char *), error);
    command->after = arena_array(&bundle->arena, count, sizeof(char *), error);
    return command->before && command->after && list_before(bundle, command->before, error) &&
           list_after(bundle, command->after, error);
}
