#include "tuner/catalog/knob_flags.h"

#include <inttypes.h>

#include "tuner/build/argv.h"
#include "tuner/confine/flags.h"

/* Every flag that can arise is checked when the kernel is loaded, which takes time for each. */
enum { MAX_EXPANSIONS = 512 };

static const struct value clang = {.name = "clang"}, gcc = {.name = "gcc"};

/* Returns the knob whose name in braces the text starts with, or NULL. */
static const struct knob *knob_at(const struct kernel *kernel, const char *text)
{
    char name[NAME_SIZE], brace = '\0';
    bool is_read = sscanf(text, "{%47[A-Za-z0-9_]%c", name, &brace) == 2 && brace == '}';
    return is_read ? kernel_knob(kernel, name) : NULL;
}

static bool reads_knob(const char *flag, const struct knob *knob)
{
    char braced[NAME_SIZE + 2];
    text_format(braced, sizeof braced, "{%s}", knob->name);
    return strstr(flag, braced) != NULL;
}

/* A -D keeps its spaces, as they are part of the macro's value. */
static void expand(struct argv *argv, const char *flag, const struct candidate *candidate)
{
    struct label text = {""};
    for (const char *at = flag; *at; at++) {
        const struct knob *knob = knob_at(candidate->kernel, at);
        const struct value *value = knob ? config_get(&candidate->config, knob->name) : NULL;
        if (!value)
            text_append(text.text, sizeof text.text, "%c", *at);
        else if (value_is_name(value))
            text_append(text.text, sizeof text.text, "%s", value->name);
        else
            text_append(text.text, sizeof text.text, "%" PRId64, value->number);
        at += value ? strlen(knob->name) + 1 : 0;
    }
    const char *spaces = flags_operand(flag, "-D") ? "" : " ";
    for (char *rest = text_trim(text.text), *word; (word = strsep(&rest, spaces));)
        if (*word)
            argv_add(argv, "%s", word);
}

const char **candidate_flags(const struct candidate *candidate, struct arena *arena,
                             struct error *error)
{
    struct argv argv = {.arena = arena};
    argv_add_all(&argv, candidate->kernel->flags);
    for (const char **flag = candidate->kernel->knob_flags; flag && *flag; flag++)
        expand(&argv, *flag, candidate);
    return argv_finish(&argv, error);
}

/* Gives the config the `index`-th combination of the knobs that the flag reads. Returns false past
 * the last. */
static bool set_combination(struct candidate *candidate, const char *flag, size_t index)
{
    const struct kernel *kernel = candidate->kernel;
    struct config *config = &candidate->config;
    config->count = 0;
    for (const struct knob *knob = kernel->knobs; knob < kernel->knobs + kernel->knob_count; knob++)
        if (reads_knob(flag, knob)) {
            text_copy(config->knobs[config->count].name, NAME_SIZE, knob->name);
            config->knobs[config->count++].value = knob->values[index % knob->value_count];
            index /= knob->value_count;
        }
    return index == 0;
}

const char **knob_flags_all(const struct kernel *kernel, struct arena *arena, struct error *error)
{
    struct argv argv = {.arena = arena};
    struct candidate candidate = {.kernel = kernel};
    size_t count = 0;
    for (const char **flag = kernel->knob_flags; *flag; flag++)
        for (size_t i = 0; set_combination(&candidate, *flag, i); i++) {
            if (++count > MAX_EXPANSIONS) {
                error_set(error, ERROR_LIMIT, "flags",
                          "flags: with their knobs' values they may come to at most %d",
                          MAX_EXPANSIONS);
                return NULL;
            }
            expand(&argv, *flag, &candidate);
        }
    const char **flags = argv_finish(&argv, error);
    for (const char **flag = flags; flag && *flag; flag++)
        if (flags_is_for_linker(*flag) || flags_operand(*flag, "-I") ||
            flags_operand(*flag, "-i")) {
            error_set(error, ERROR_INVALID, "flags",
                      "flags: a knob cannot choose a folder or a library, as in \"%.200s\": make "
                      "a kernel for each",
                      *flag);
            return NULL;
        }
    return flags;
}

static bool lists_compilers(const struct knob *knob)
{
    bool ok = strcmp(knob->name, COMPILER_KNOB) == 0 && knob->value_count > 0;
    for (size_t i = 0; ok && i < knob->value_count; i++)
        ok = value_equal(&knob->values[i], &gcc) || value_equal(&knob->values[i], &clang);
    return ok;
}

bool knob_flags_load(struct kernel *kernel, struct arena *arena, struct error *error)
{
    struct argv with_knobs = {.arena = arena};
    const char **fixed = kernel->flags;
    for (const char **flag = kernel->flags; *flag; flag++) {
        bool has_knob = false;
        for (struct knob *knob = kernel->knobs; knob < kernel->knobs + kernel->knob_count; knob++) {
            if (!reads_knob(*flag, knob))
                continue;
            has_knob = knob->is_in_command = true;
            if (knob->formula)
                return fail(error, ERROR_INVALID, "knobs",
                            "knobs: \"%s\" is in a flag, so its values cannot depend on a dim or "
                            "the device",
                            knob->name);
        }
        if (has_knob)
            argv_add(&with_knobs, "%s", *flag);
        else
            *fixed++ = *flag;
    }
    *fixed = NULL;
    for (struct knob *knob = kernel->knobs; knob < kernel->knobs + kernel->knob_count; knob++)
        if (kernel->device == DEVICE_CPU && lists_compilers(knob))
            kernel->chooses_compiler = knob->is_in_command = true;
    return (kernel->knob_flags = argv_finish(&with_knobs, error)) != NULL;
}

bool candidate_uses_clang(const struct candidate *candidate)
{
    return candidate->kernel->chooses_compiler &&
           value_equal(config_get(&candidate->config, COMPILER_KNOB), &clang);
}

bool kernel_may_use_clang(const struct kernel *kernel)
{
    return kernel->chooses_compiler && knob_allows(kernel_knob(kernel, COMPILER_KNOB), &clang);
}
