#include "tuner/build/compiler.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "tuner/base/process.h"
#include "tuner/build/glue.h"

enum { MAX_MACRO_BYTES = 1 << 16 };

/* The GNU dialect, as plain -std=c17 turns off fused multiply-add. */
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
                                           "-xnone"};

/* The first whose macro is defined. */
static const struct {
    const char *macro;
    int64_t bytes, registers;
} simd_sets[] = {
    {"#define __AVX512F__ ", 64, 32},
    {"#define __AVX__ ", 32, 16},
    {"#define __aarch64__ ", 16, 32},
    {"", 16, 16},
};

static bool probe_target(struct compiler *compiler, struct error *error)
{
    char macros[MAX_MACRO_BYTES];
    const char *argv[] = {
        compiler->program, "-march=native", "-dM", "-E", "-xc", "/dev/null", NULL};
    if (!process_capture(argv, macros, sizeof macros, error))
        return false;
    if (strstr(macros, "#define __clang__ "))
        return fail(error, ERROR_UNAVAILABLE, NULL,
                    "%s is clang, whose OpenMP runtime the worker does not have: set cc to gcc",
                    compiler->program);
    size_t set = 0;
    while (!strstr(macros, simd_sets[set].macro))
        set++;
    compiler->simd_bytes = simd_sets[set].bytes;
    compiler->simd_registers = simd_sets[set].registers;
    digest_add(&compiler->target, compiler->version);
    digest_add(&compiler->target, macros);
    return true;
}

/* Its own folder is PREFIX/lib/gcc/TARGET/VERSION/. */
static void find_prefix(struct compiler *compiler, const char *search_dirs)
{
    static const char heading[] = "install: ";
    const char *own = strstr(search_dirs, heading);
    if (own) {
        own += strlen(heading);
        text_format(compiler->prefix, sizeof compiler->prefix, "%.*s/../../../..",
                    (int)strcspn(own, "\n"), own);
    }
}

static bool probe_library_folders(struct compiler *compiler, struct error *error)
{
    static const char heading[] = "libraries: =";
    char output[4 * PATH_MAX];
    const char *argv[] = {compiler->program, "-print-search-dirs", NULL};
    if (!process_capture(argv, output, sizeof output, error))
        return false;
    find_prefix(compiler, output);
    const char *folders = strstr(output, heading);
    folders = folders ? folders + strlen(heading) : "";
    /* The linker itself also looks in the last of these. */
    text_format(compiler->library_folders, sizeof compiler->library_folders, "%.*s:/usr/local/lib",
                (int)strcspn(folders, "\n"), folders);
    return true;
}

/* Compilers run in folders of their own, where a relative path would not lead to it. And a search
 * of PATH under confinement would pass over one that may not be read, and run the next. */
static void locate(char *path, const char *program)
{
    const char *folders = strchr(program, '/') ? NULL : getenv("PATH");
    for (; folders && *folders; folders += *folders == ':') {
        size_t length = strcspn(folders, ":");
        text_format(path, PATH_MAX, "%.*s/%s", (int)length, folders, program);
        if (*folders == '/' && access(path, X_OK) == 0)
            return;
        folders += length;
    }
    if (!strchr(program, '/') || !realpath(program, path))
        text_copy(path, PATH_MAX, program);
}

bool compiler_probe(struct compiler *compiler, const char *program, struct error *error)
{
    *compiler = (struct compiler){0};
    locate(compiler->program, program);
    char output[4096];
    const char *argv[] = {compiler->program, "--version", NULL};
    if (!process_capture(argv, output, sizeof output, error))
        return false;
    /* "cc (Debian 12.2.0-14) 12.2.0": the first word is only the name that it was called by. */
    output[strcspn(output, "\n")] = '\0';
    text_format(compiler->version, sizeof compiler->version, "gcc%s",
                output + strcspn(output, " "));
    return probe_target(compiler, error) && probe_library_folders(compiler, error);
}

static bool describe_library(const char *folder, size_t folder_length, const char *name,
                             char *versions)
{
    static const char *const forms[][2] = {{"lib", ".so"}, {"lib", ".a"}, {"", ""}};
    bool is_file_name = name[0] == ':'; /* as in -l:libfoo.so.1 */
    for (size_t form = is_file_name ? 2 : 0; form < (is_file_name ? 3U : 2U); form++) {
        char path[PATH_MAX], real[PATH_MAX], day[16];
        struct stat status;
        text_format(path, sizeof path, "%.*s/%s%s%s", (int)folder_length, folder, forms[form][0],
                    name + is_file_name, forms[form][1]);
        if (stat(path, &status) != 0 || !realpath(path, real))
            continue;
        strftime(day, sizeof day, "%F", gmtime_r(&status.st_mtime, &(struct tm){0}));
        text_append(versions, VERSION_SIZE, "%s%s (%s, %lld bytes)", *versions ? ", " : "",
                    basename(real), day, (long long)status.st_size);
        return true;
    }
    return false;
}

static bool find_library(const struct compiler *compiler, const char *const *flags,
                         const char *name, char *versions)
{
    for (const char *const *flag = flags; *flag; flag++)
        if (strncmp(*flag, "-L", 2) == 0 &&
            describe_library(*flag + 2, strlen(*flag + 2), name, versions))
            return true;
    for (const char *folder = compiler->library_folders; *folder; folder += *folder == ':') {
        size_t length = strcspn(folder, ":");
        if (describe_library(folder, length, name, versions))
            return true;
        folder += length;
    }
    return false;
}

bool compiler_libraries(const struct compiler *compiler, const struct kernel *kernel,
                        const char *const *flags, char *versions, struct error *error)
{
    versions[0] = '\0';
    for (const char **name = kernel->link; *name; name++)
        if (!find_library(compiler, flags, *name, versions) && kernel->library)
            return fail(error, ERROR_UNAVAILABLE, NULL,
                        "the library %s is not installed, or its development package is not",
                        *name);
    return true;
}

static size_t count_of(const char *const *texts)
{
    size_t count = 0;
    while (texts[count])
        count++;
    return count;
}

static bool set_command(const struct compiler *compiler, const char *const *flags,
                        const char *const *link, struct unit *unit, struct error *error)
{
    size_t count = LENGTH(common_flags) + count_of(flags) + 2 * count_of(link) + 3;
    const char **word = unit->argv = arena_array(&unit->arena, count, sizeof *word, error);
    if (!word)
        return false;
    *word++ = compiler->program;
    word = mempcpy(word, common_flags, sizeof common_flags);
    word = mempcpy(word, flags, count_of(flags) * sizeof *flags);
    for (; *link; link++) {
        *word++ = "-l";
        *word++ = *link;
    }
    *word = "-lm";
    digest_add(&unit->key, compiler->target.hex);
    digest_add_all(&unit->key, unit->argv + 1);
    digest_add(&unit->key, unit->text);
    return true;
}

bool compiler_kernel_unit(const struct compiler *compiler, const struct candidate *candidate,
                          const struct problem *problem, const char *const *flags,
                          struct unit *unit, struct error *error)
{
    const struct kernel *kernel = candidate->kernel;
    char versions[VERSION_SIZE];
    *unit = (struct unit){.text = glue_kernel(candidate, problem, error)};
    if (!unit->text || !compiler_libraries(compiler, kernel, flags, versions, error))
        return false;
    digest_add(&unit->key, versions);
    return set_command(compiler, flags, kernel->link, unit, error);
}

bool compiler_op_unit(const struct compiler *compiler, const struct problem *problem,
                      struct unit *unit, struct error *error)
{
    static const char *const none[] = {NULL};
    *unit = (struct unit){.text = glue_op(problem, error)};
    return unit->text && set_command(compiler, none, none, unit, error);
}
