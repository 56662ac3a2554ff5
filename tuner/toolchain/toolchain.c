#include "tuner/toolchain/toolchain.h"

#include "tuner/catalog/knob_flags.h"
#include "tuner/confine/flags.h"

/* The first that accepts a kernel compiles it. The last accepts any. */
static const struct toolchain *const toolchains[] = {&nvrtc_toolchain, &nvcc_toolchain,
                                                     &entry_toolchain, &cc_toolchain};

bool toolchain_choose(struct kernel *kernel, struct error *error)
{
    const struct toolchain *const *row = toolchains;
    while (row < toolchains + LENGTH(toolchains) - 1 && !(*row)->accepts(kernel))
        row++;
    kernel->toolchain = *row;
    if (language_is_fortran(kernel->language) &&
        (kernel_takes_work(kernel) || kernel_may_use_clang(kernel)))
        return fail(error, ERROR_INVALID, "source",
                    "a Fortran source needs an \"entry\", takes no work_bytes, and is built by "
                    "gfortran alone");
    struct arena arena = {0};
    const char **chosen = knob_flags_all(kernel, &arena, error);
    bool ok = chosen &&
              flags_check(kernel->flags, (*row)->flag_patterns, (*row)->flag_advice, error) &&
              flags_check_link(kernel->link, error);
    for (; ok && *chosen; chosen++)
        ok = flags_check((const char *const[]){*chosen, NULL}, (*row)->flag_patterns,
                         (*row)->flag_advice, error);
    arena_free(&arena);
    return ok;
}

const char *toolchain_type_name(const struct toolchain *toolchain, enum type type)
{
    return toolchain->type_names[type] ? toolchain->type_names[type] : type_info(type)->c_name;
}

char *toolchain_text(const struct candidate *candidate, const struct problem *problem,
                     struct error *error)
{
    char *text = NULL;
    size_t length = 0;
    FILE *out = allocated(text_stream_open(&text, &length), error);
    if (!out)
        return NULL;
    if (candidate)
        candidate->kernel->toolchain->write_text(out, candidate, problem);
    else
        cc_write_op(out, problem);
    text_stream_close(out, &text);
    return allocated(text, error);
}

bool toolchain_set_command(const struct toolchain *toolchain, struct unit_source source,
                           struct unit *unit, struct error *error)
{
    struct argv argv = {.arena = &unit->arena};
    if (source.candidate &&
        !(source.flags = candidate_flags(source.candidate, &unit->arena, error)))
        return false;
    toolchain->add_command(&argv, unit, &source);
    return unit_set_command(unit, &argv, error);
}
