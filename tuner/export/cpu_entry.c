/* The exported function for the CPU, with its scratch memory and its thread count. */
#include <inttypes.h>

#include "tuner/catalog/source.h"
#include "tuner/export/sections.h"

/* The key's destructor is the C library's, so a thread may end after the file has been unloaded. */
static const char scratch_support[] =
    "\n#include <pthread.h>\n#include <stdlib.h>\n#include <sys/mman.h>\n"
    "\nstatic pthread_key_t hone0_key;\n"
    "static int hone0_has_key;\n"
    "\nstatic void hone0_make_key(void)\n"
    "{\n"
    "    __atomic_store_n(&hone0_has_key, !pthread_key_create(&hone0_key, free), "
    "__ATOMIC_RELEASE);\n"
    "}\n"
    "\n/* A block is a page that holds the size of the rest, and then the rest. */\n"
    "enum { HONE0_PAGE = 4096, HONE0_HUGE_PAGE = 2 << 20 };\n"
    "\n__attribute__((noinline)) static void *hone0_grow_scratch(long bytes)\n"
    "{\n"
    "    static pthread_once_t once = PTHREAD_ONCE_INIT;\n"
    "    pthread_once(&once, hone0_make_key);\n"
    "    unsigned long unit = bytes > HONE0_HUGE_PAGE / 8 ? HONE0_HUGE_PAGE : HONE0_PAGE;\n"
    "    unsigned long size = ((unsigned long)bytes + HONE0_PAGE + unit - 1) / unit * unit;\n"
    "    long *block = hone0_has_key ? aligned_alloc(unit, size) : 0;\n"
    "    if (!block)\n"
    "        return 0;\n"
    "#ifdef MADV_HUGEPAGE\n"
    "    if (unit == HONE0_HUGE_PAGE)\n"
    "        madvise(block, size, MADV_HUGEPAGE);\n"
    "#endif\n"
    "    *block = (long)(size - HONE0_PAGE);\n"
    "    void *old = pthread_getspecific(hone0_key);\n"
    "    int failed = pthread_setspecific(hone0_key, block);\n"
    "    free(failed ? block : old);\n"
    "    return failed ? 0 : (char *)block + HONE0_PAGE;\n"
    "}\n"
    "\n/* The calling thread's own, until it ends. NULL if there is no memory. */\n"
    "static inline void *hone0_scratch(long bytes)\n"
    "{\n"
    "    int has_key = __atomic_load_n(&hone0_has_key, __ATOMIC_ACQUIRE);\n"
    "    long *block = has_key ? pthread_getspecific(hone0_key) : 0;\n"
    "    return block && *block >= bytes ? (char *)block + HONE0_PAGE : "
    "hone0_grow_scratch(bytes);\n"
    "}\n";

static const char team_support[] =
    "\n#include <omp.h>\n"
    "\n/* The caller's OpenMP settings. They belong to its thread, and are put back. */\n"
    "struct hone0_team { int threads, dynamic, levels; };\n"
    "\n/* A kernel may count on getting all its threads, also inside a parallel region. */\n"
    "static inline struct hone0_team hone0_enter(int threads)\n"
    "{\n"
    "    struct hone0_team saved = {omp_get_max_threads(), 0, -1};\n"
    "    if (saved.threads != threads)\n"
    "        omp_set_num_threads(threads);\n"
    "    if (threads > 1 && (saved.dynamic = omp_get_dynamic()))\n"
    "        omp_set_dynamic(0);\n"
    "    if (threads > 1 && omp_get_active_level() >= omp_get_max_active_levels()) {\n"
    "        saved.levels = omp_get_max_active_levels();\n"
    "        omp_set_max_active_levels(omp_get_active_level() + 1);\n"
    "    }\n"
    "    return saved;\n"
    "}\n"
    "\nstatic inline void hone0_leave(struct hone0_team saved, int threads)\n"
    "{\n"
    "    if (saved.threads != threads)\n"
    "        omp_set_num_threads(saved.threads);\n"
    "    if (saved.dynamic)\n"
    "        omp_set_dynamic(1);\n"
    "    if (saved.levels >= 0)\n"
    "        omp_set_max_active_levels(saved.levels);\n"
    "}\n";

static const char shortcut_support[] = "\n/* The empty statement keeps the compiler from joining "
                                       "tests, which would cost registers. */\n"
                                       "static inline long hone0_is(long dim, long value)\n"
                                       "{\n"
                                       "    __asm__ volatile(\"\");\n"
                                       "    return __builtin_expect(dim == value, 1);\n"
                                       "}\n";

/* A library that it links may use OpenMP too. */
static bool uses_openmp(const struct part *part)
{
    const struct kernel *kernel = part->candidate.kernel;
    const char *source = kernel ? kernel->source : part->problem.op->reference;
    return source_mentions(source, "omp") || strstr(source, "omp_") || (kernel && *kernel->link);
}

static bool uses_scratch(const struct part *part)
{
    return part->candidate.kernel && part->candidate.kernel->work_bytes;
}

static int64_t threads_of(const struct bundle *bundle, const struct part *part)
{
    return candidate_threads(&part->candidate, bundle->order->facts.of[FACT_CORES]);
}

/* As in the daemon's own call, a kernel's inputs need not be declared const. */
static void write_call(FILE *out, const struct bundle *bundle, size_t index, const char *indent)
{
    const struct part *part = &bundle->parts[index];
    const struct op *op = bundle->problem->op;
    int64_t threads = threads_of(bundle, part);
    if (uses_openmp(part))
        fprintf(out, "%sstruct hone0_team hone0_saved = hone0_enter(%" PRId64 ");\n", indent,
                threads);
    fprintf(out, "%shone0_part_%zu(", indent, index + 1);
    for (size_t i = 0; i < op->arg_count; i++)
        fprintf(out, "%s%s%s", i ? ", " : "", op->args[i].role == ROLE_IN ? "(void *)" : "",
                op->args[i].name);
    if (part->candidate.kernel)
        fputs(uses_scratch(part) ? ", hone0_work" : ", (void *)0", out);
    fputs(");\n", out);
    if (uses_openmp(part))
        fprintf(out, "%shone0_leave(hone0_saved, %" PRId64 ");\n", indent, threads);
}

/* A call that needs nothing set up. */
static bool is_bare(const struct part *part)
{
    return !uses_openmp(part) && !uses_scratch(part);
}

static void write_case(FILE *out, const struct bundle *bundle, size_t index)
{
    const struct part *part = &bundle->parts[index];
    fprintf(out, "    case %zu: {\n", index + 1);
    if (uses_openmp(part) && threads_of(bundle, part) > 1)
        fprintf(out, "        if (omp_get_thread_limit() < %" PRId64 ")\n            break;\n",
                threads_of(bundle, part));
    if (uses_scratch(part))
        fputs("        void *hone0_work = hone0_scratch(hone0_bytes);\n"
              "        if (!hone0_work)\n            break;\n",
              out);
    write_call(out, bundle, index, "        ");
    fputs("        return;\n    }\n", out);
}

/* Kept apart, so that a short call does not pay for its registers. */
static void open_apart(FILE *out, const struct bundle *bundle, const char *name)
{
    fprintf(out, "\n__attribute__((noinline)) static void %s(", name);
    write_parameters(out, bundle);
    fputs(")\n{\n", out);
}

static void close_with_call(FILE *out, const struct bundle *bundle, const char *name)
{
    fprintf(out, "    %s(", name);
    write_arguments(out, bundle);
    fputs(");\n}\n", out);
}

static void write_dispatch(FILE *out, const struct bundle *bundle)
{
    open_apart(out, bundle, "hone0_dispatch");
    write_dims(out, bundle);
    fputs("    long hone0_bytes;\n    switch (hone0_choose(hone0_dim, &hone0_bytes)) {\n", out);
    /* A bare part that has only one shape never gets here. With one caller, it is inlined. */
    for (size_t i = 0; i + 1 < bundle->part_count; i++)
        if (!is_bare(&bundle->parts[i]) || !bundle->parts[i].candidate.kernel->specialize)
            write_case(out, bundle, i);
    fputs("    }\n", out);
    close_with_call(out, bundle, "hone0_reference");
}

/* A bare winner is called at once on its own shape, where a call may take nanoseconds. */
static void write_shortcuts(FILE *out, const struct bundle *bundle)
{
    const struct op *op = bundle->problem->op;
    for (size_t i = 0; i < bundle->order->winner_count; i++) {
        if (!is_bare(&bundle->parts[bundle->part_of[i]]))
            continue;
        fputs("    if (1", out);
        for (size_t j = 0; j < op->dim_count; j++)
            fprintf(out, " && hone0_is(%s, %" PRId64 ")", op->args[bundle->dim_args[j]].name,
                    bundle->order->winners[i].problem.dims[j]);
        fputs(") {\n", out);
        write_call(out, bundle, bundle->part_of[i], "        ");
        fputs("        return;\n    }\n", out);
    }
}

void write_cpu_entry(FILE *out, const struct bundle *bundle)
{
    bool has_scratch = false, has_team = false;
    for (size_t i = 0; i < bundle->part_count; i++) {
        has_scratch |= uses_scratch(&bundle->parts[i]);
        has_team |= uses_openmp(&bundle->parts[i]);
    }
    fprintf(out, "%s%s", has_scratch ? scratch_support : "", has_team ? team_support : "");
    open_apart(out, bundle, "hone0_reference");
    write_call(out, bundle, bundle->part_count - 1, "    ");
    fputs("}\n", out);
    write_dispatch(out, bundle);
    fputs(shortcut_support, out);
    fprintf(out, "\n__attribute__((visibility(\"default\"), flatten)) void %s(",
            bundle->order->symbol);
    write_parameters(out, bundle);
    fputs(")\n{\n", out);
    write_shortcuts(out, bundle);
    close_with_call(out, bundle, "hone0_dispatch");
}
