#include "tuner/export/traits.h"

#include "tuner/catalog/source.h"
#include "tuner/export/isolate/token.h"

#define TEXTS(...) ((const char *const[]){__VA_ARGS__, NULL})

static bool contains_any(const char *source, const char *const *texts)
{
    while (*texts && !strstr(source, *texts))
        texts++;
    return *texts != NULL;
}

/* `simd` needs no threads, and `parallel` makes a team of its own. Any other directive works with
 * the team that it finds, and so do the functions that say which thread is running. */
static void read_openmp(const char *source, struct traits *traits)
{
    const char *end = source + strlen(source);
    traits->uses_openmp = traits->binds_to_team = strstr(source, "omp_") != NULL;
    for (const char *at = source; (at = strstr(at, "omp")); at++) {
        struct lexer rest = {at, end, false};
        if ((at > source && text_identifier_length(at - 1)) || text_identifier_length(at) != 3)
            continue;
        token_next(&rest);
        struct token directive = token_next(&rest);
        if (token_is_among(directive, TEXTS("simd", "declare", ".")))
            continue;
        traits->uses_openmp = true;
        traits->binds_to_team |= !token_is(directive, "parallel");
    }
}

struct traits traits_of(const struct op *op, const struct kernel *kernel, int64_t threads)
{
    const char *source = kernel ? kernel->source : op->reference;
    struct traits traits = {
        .sets_openmp = strstr(source, "omp_set_") != NULL,
        .picks_team_size =
            !(kernel && kernel_knob(kernel, THREADS_KNOB)) &&
            (source_mentions(source, "num_threads") || strstr(source, "omp_set_num_threads")),
        .sets_mode =
            contains_any(source, TEXTS("ldmxcsr", "_mm_setcsr", "_MM_SET_", "fldcw", "fpcr",
                                       "_FPU_SETCW", "feset", "fehold", "feenableexcept")),
        .starts_threads = contains_any(source, TEXTS("pthread_create", "thrd_create")),
        .names_instructions = contains_any(source, TEXTS("intrin.h", "__builtin_ia32", "__asm",
                                                         "__SSE", "__AVX", "__FMA")) ||
                              source_mentions(source, "asm"),
    };
    read_openmp(source, &traits);
    traits.uses_openmp |= kernel && *kernel->link;
    /* The built-in kernels share work only inside regions of their own, and suit any CPU. */
    if ((kernel ? kernel->origin : op->origin) == ORIGIN_BUILT_IN)
        traits.binds_to_team = traits.names_instructions = false;
    /* One that names its number of threads in each region has no use for OpenMP's own. */
    if (kernel && kernel->origin == ORIGIN_BUILT_IN && threads == 1 &&
        strstr(source, "num_threads(THREADS)"))
        traits.uses_openmp = false;
    return traits;
}
