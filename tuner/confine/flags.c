#include "tuner/confine/flags.h"

#include <errno.h>
#include <regex.h>
#include <string.h>

#include "tuner/base/text.h"

enum { MAX_WORDS = 128, MAX_WORD_BYTES = 4096 };

/* GCC reads options from FILE for any word @FILE, and passes -IX on as the two words -I and X. */
#define TEXT "[^@-].*"
#define FOLDER "[^@,-][^,]*"
#define WORD "[A-Za-z0-9_+.-]*"
#define VALUE "(=[A-Za-z0-9_+.,:=!-]*)?"
#define LIBRARY ":?[A-Za-z0-9_]" WORD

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
    "(-rpath[,=]" FOLDER "|--(no-)?as-needed|--(start|end)-group|--(en|dis)able-new-dtags|"        \
    "-B(static|dynamic|symbolic)|--gc-sections|-O[0-9]|-z,[a-z]+)"

#define PTXAS_OPTION                                                                               \
    "(-v|-O[0-4]|--?(opt-level|maxrregcount|dlcm|dscm|def-(load|store)-cache|fmad|warn-[a-z-]+|"   \
    "allow-expensive-optimizations|register-usage-level|(max|min)n[a-z]+)(=[a-z0-9]+)?)"

/* The options that may have their operand in the next word, and what joins the two. */
static const struct {
    const char *option, *joint;
} separable[] = {
    {"-D", ""},
    {"-U", ""},
    {"-I", ""},
    {"-L", ""},
    {"-l", ""},
    {"-isystem", ""},
    {"-iquote", ""},
    {"-idirafter", ""},
    {"--param", "="},
    {"--define-macro", "="},
    {"--undefine-macro", "="},
    {"--include-path", "="},
    {"--ptxas-options", "="},
    {"-Xptxas", "="},
    {"--gpu-architecture", "="},
    {"-arch", "="},
    {"--std", "="},
    {"-std", "="},
    {"--maxrregcount", "="},
    {"-maxrregcount", "="},
};

/* Each word must match one of these patterns. */
static const char *const gcc_forms[] = {
    "-O([0-9sgz]|fast)?|-g[0-3]?|-w|-pedantic(-errors)?|-pthread|-pipe|-std=" WORD,
    "-m" WORD VALUE "|-W" WORD "(=" WORD ")?|--param=" WORD "=" WORD,
    "-f(no-)?(" F_FAMILIES ")(-" WORD ")?" VALUE,
    "-(D|U|I|L|isystem|iquote|idirafter)" TEXT "|-l" LIBRARY "|-Wl(," LINKER_OPTION ")+",
    NULL,
};

static const char *const nvrtc_forms[] = {
    "--?(gpu-architecture|arch|std|maxrregcount|ftz|prec-sqrt|prec-div|fmad|use_fast_math|"
    "extra-device-vectorization|restrict|dopt|device-as-default-execution-space|default-device|"
    "device-int128|device-float128|generate-line-info|lineinfo|device-debug|G|disable-warnings|w|"
    "diag-(error|suppress|warn)|Ofast-compile|Ofc|builtin-[a-z-]+)" VALUE,
    "(-[DUI]|--(define-macro|undefine-macro|include-path)=)" TEXT,
    "(--ptxas-options|-Xptxas)[= ]" PTXAS_OPTION "([, ]" PTXAS_OPTION ")*",
    NULL,
};

static const char *const link_forms[] = {LIBRARY, NULL};

/* glibc's regcomp and regexec leak a few bytes when an allocation fails inside them. */
static void watch_for_leaks(bool watch)
{
    (void)watch;
#ifdef __SANITIZE_ADDRESS__
    void __lsan_enable(void), __lsan_disable(void);
    (watch ? __lsan_enable : __lsan_disable)();
#endif
}

/* Whether the whole word matches. One that cannot be judged does not, and sets `lacks_memory`. */
static bool matches(const char *word, const char *pattern, bool *lacks_memory)
{
    regex_t regex;
    char anchored[2048];
    if (!text_format(anchored, sizeof anchored, "^(%s)$", pattern))
        return false;
    watch_for_leaks(false);
    errno = 0; /* regexec reports a lack of memory as a mismatch */
    bool compiled = regcomp(&regex, anchored, REG_EXTENDED | REG_NOSUB) == 0;
    bool found = compiled && regexec(&regex, word, 0, NULL, 0) == 0;
    *lacks_memory |= !found && errno == ENOMEM;
    watch_for_leaks(true);
    if (compiled)
        regfree(&regex);
    return found;
}

static bool is_within_limits(const char *const *words, const char *field, struct error *error)
{
    for (size_t i = 0; words[i]; i++)
        if (i == MAX_WORDS || strlen(words[i]) > MAX_WORD_BYTES)
            return fail(error, ERROR_LIMIT, field,
                        "\"%s\" may have at most %d entries, of %d bytes each", field, MAX_WORDS,
                        MAX_WORD_BYTES);
    return true;
}

bool flags_join(const char **flags, struct arena *arena, struct error *error)
{
    const char **to = flags;
    for (const char **from = flags; *from; from++) {
        size_t i = 0;
        while (i < LENGTH(separable) && strcmp(*from, separable[i].option) != 0)
            i++;
        if (i == LENGTH(separable) || !from[1]) {
            *to++ = *from;
            continue;
        }
        char joined[MAX_WORD_BYTES + 2]; /* One that is cut is still too long to be allowed. */
        from++;
        text_format(joined, sizeof joined, "%s%s%s", separable[i].option, separable[i].joint,
                    *from);
        if (!(*to++ = arena_text(arena, joined, error)))
            return false;
    }
    *to = NULL;
    return true;
}

const char *flags_operand(const char *flag, const char *option)
{
    return strncmp(flag, option, strlen(option)) == 0 ? flag + strlen(option) : NULL;
}

bool flags_is_for_linker(const char *flag)
{
    return flags_operand(flag, "-L") || flags_operand(flag, "-l") || flags_operand(flag, "-Wl,");
}

/* `advice` follows the first word that has none of the forms. */
static bool check(const char *const *words, const char *const *forms, const char *field,
                  const char *advice, struct error *error)
{
    if (!is_within_limits(words, field, error))
        return false;
    bool lacks_memory = false;
    for (; *words; words++) {
        const char *const *form = forms;
        while (*form && !matches(*words, *form, &lacks_memory))
            form++;
        if (lacks_memory)
            return fail_memory(error);
        if (!*form)
            return fail(error, ERROR_INVALID, field, "%s: \"%.200s\" %s", field, *words, advice);
    }
    return true;
}

#define NOT_ALLOWED "is not allowed. Each flag is a string of its own, and one of: "

bool flags_check_gcc(const char *const *flags, struct error *error)
{
    return check(flags, gcc_forms, "flags",
                 NOT_ALLOWED
                 "-O, -m, -f for optimisation, --param, -std, -g, -W for warnings, -D, -U, -I, "
                 "-isystem, -L, -l, -Wl,-rpath",
                 error);
}

bool flags_check_nvrtc(const char *const *flags, struct error *error)
{
    return check(flags, nvrtc_forms, "flags",
                 NOT_ALLOWED
                 "--gpu-architecture, --std, -D, -U, -I, --ptxas-options, and NVRTC's options for "
                 "code generation and warnings",
                 error);
}

bool flags_check_link(const char *const *libraries, struct error *error)
{
    return check(libraries, link_forms, "link",
                 "is not a library's name, such as \"openblas\" or \":libblis.so.4\". Its folder "
                 "goes in \"flags\", after -L",
                 error);
}
