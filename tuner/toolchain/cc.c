#include "tuner/toolchain/cc.h"

#include <inttypes.h>

#include "tuner/build/inputs.h"
#include "tuner/confine/flags.h"

#define FOLDER_PATTERN "[^@,-][^,]*"

/* The first words of the -f options that are about the language, optimisation or code generation.
 */
#define F_FAMILIES                                                                                 \
    "aggressive|align|allocation|allow|asm|associative|asynchronous|auto-inc|bit|branch|builtin|"  \
    "caller|cf|code|combine|common|compare-elim|conserve|cprop|crossjumping|cse|cx|data|dce|"      \
    "defer|delayed|delete|devirtualize|dse|early|exceptions|excess|expensive|fast|finite|float|"   \
    "fold|forward|fp|freestanding|function|gcse|gnu89|graphite|guess|handle|harden|hoist|if|"      \
    "indirect|inline|ipa|ira|isolate|ivopts|jump|keep|lax|lifetime|limit|live|loop|lra|math|"      \
    "max-errors|merge|modulo|move|ms|non|nothrow|omit|openmp|optimize|pack|partial|patchable|"     \
    "peel|peephole2?|permissive|pic|PIC|plt|predictive|prefetch|printf|reciprocal|ree|reg|"        \
    "rename|reorder|rerun|reschedule|rounding|rtti|sched2?|schedule|section|sel|selective|"        \
    "semantic|short|shrink|signaling|signed|simd|single|split|ssa|stack|stdarg|store|strict|"      \
    "thread|toplevel|tracer|trapping|trapv|tree|trivial|unconstrained|unroll|unsafe|unsigned|"     \
    "unswitch|unwind|var|variable|vect|version|visibility|vpt|web|wrapv|zero"

#define LINKER_OPTION                                                                              \
    "(-rpath[,=]" FOLDER_PATTERN                                                                   \
    "|--(no-)?as-needed|--(start|end)-group|--(en|dis)able-new-dtags|"                             \
    "-B(static|dynamic|symbolic)|--gc-sections|-O[0-9]|-z,[a-z]+)"

static const char *const flag_patterns[] = {
    "-O([0-9sgz]|fast)?|-g[0-3]?|-w|-pedantic(-errors)?|-pthread|-pipe|-std=" WORD_PATTERN,
    "-m" WORD_PATTERN VALUE_PATTERN "|-W" WORD_PATTERN "(=" WORD_PATTERN ")?|--param=" WORD_PATTERN
    "=" WORD_PATTERN,
    "-f(no-)?(" F_FAMILIES ")(-" WORD_PATTERN ")?" VALUE_PATTERN,
    "-(D|U|I|L|isystem|iquote|idirafter)" OPERAND_PATTERN "|-l" LIBRARY_PATTERN
    "|-Wl(," LINKER_OPTION ")+",
    NULL,
};

/* The dialect is GNU C, as plain -std=c17 turns off fused multiply-add. */
static const char *const common_flags[] = {"-std=gnu17",
                                           "-O3",
                                           "-march=native",
                                           "-fopenmp",
                                           "-shared",
                                           "-fPIC",
                                           "-fvisibility=hidden",
                                           "-pipe",
                                           "-fmax-errors=10",
                                           "-Wl,-z,defs,--as-needed",
                                           "-MD",
                                           "-MF",
                                           UNIT_DEPENDENCIES,
                                           ("-Wa,--MD," UNIT_ASSEMBLER_DEPENDENCIES),
                                           "-o",
                                           UNIT_OUTPUT,
                                           "-xc",
                                           UNIT_INPUT,
                                           "-xnone",
                                           NULL};

static void add_libraries(struct argv *argv, const struct build_target *target,
                          const struct kernel *kernel)
{
    argv_add_all(argv, target->host_flags);
    for (const char **name = kernel->link; *name; name++) {
        char paths[LIBRARY_FORMS][PATH_MAX];
        /* -l would not find a library of pip's, whose only file has a version in its name. */
        if (target->host_flags &&
            compiler_find_library(target->compiler, kernel, target->host_flags, *name, paths) &&
            strstr(basename(paths[0]), ".so."))
            argv_add(argv, "%s", paths[0]);
        else
            argv_add_all(argv, (const char *const[]){"-l", *name, NULL});
    }
}

static void add_compiler(struct argv *argv, struct unit *unit, const struct compiler *compiler)
{
    digest_add(&unit->key, compiler->target.hex);
    argv_add(argv, "%s", compiler->program);
    argv_add_all(argv, common_flags);
}

static void add_command(struct argv *argv, struct unit *unit, const struct build_target *target,
                        const struct kernel *kernel)
{
    add_compiler(argv, unit, target->compiler);
    if (kernel) {
        argv_add_all(argv, kernel->flags);
        add_libraries(argv, target, kernel);
    }
    argv_add(argv, "-lm");
}

bool cc_link_only_unit(const struct build_target *target, const struct kernel *kernel,
                       struct unit *unit, struct error *error)
{
    *unit = (struct unit){.text = allocated(strdup("typedef int nothing;\n"), error)};
    const char *name = NULL;
    for (size_t i = 0; (name = kernel_library(kernel, i)); i++) {
        char paths[LIBRARY_FORMS][PATH_MAX], stamp[32];
        compiler_find_library(target->compiler, kernel, target->host_flags, name, paths);
        text_format(stamp, sizeof stamp, "%" PRIx64, input_stamp(paths[0]));
        digest_add(&unit->key, stamp); /* Another file may have another soname. */
    }
    struct argv argv = {.arena = &unit->arena};
    add_compiler(&argv, unit, target->compiler);
    argv_add(&argv, "-Wl,--no-as-needed");
    for (const char **flag = kernel->flags; *flag; flag++)
        if (flags_is_for_linker(*flag) && strcmp(*flag, "-Wl,--as-needed") != 0)
            argv_add(&argv, "%s", *flag);
    add_libraries(&argv, target, kernel);
    argv_add(&argv, "-lm");
    return unit->text && unit_set_command(unit, &argv, error);
}

static bool accepts(const struct kernel *kernel)
{
    (void)kernel;
    return true;
}

static const char *version(const struct build_target *target)
{
    return target->compiler->version;
}

const struct toolchain cc_toolchain = {
    .accepts = accepts,
    .flag_patterns = flag_patterns,
    .flag_advice = "-O, -m, -f for optimisation, --param, -std, -g, -W for warnings, -D, -U, -I, "
                   "-isystem, -L, -l, -Wl,-rpath",
    .write_types = cc_write_types,
    .write_dtype_macros = cc_write_dtype_macros,
    .write_text = cc_write_kernel,
    .write_signature_advice = cc_write_signature_advice,
    .add_command = add_command,
    .version = version,
};
