#include "tuner/toolchain/compiler.h"

#include <dirent.h>
#include <stdlib.h>
#include <unistd.h>

#include "tuner/base/process.h"
#include "tuner/catalog/source.h"
#include "tuner/confine/flags.h"

enum { MAX_MACRO_BYTES = 1 << 16 };

/* The first row whose macro the compiler defines gives the CPU's vectors. */
static const struct {
    const char *macro;
    int64_t bytes, registers;
} simd_sets[] = {
    {"#define __AVX512F__ ", 64, 32},
    {"#define __AVX__ ", 32, 16},
    {"#define __aarch64__ ", 16, 32},
    {"", 16, 16},
};

/* With -v the compiler lists its header folders, with those of CPATH, each on a line that begins
 * with a space. */
static void read_header_folders(struct compiler *compiler, const char *output)
{
    const char *line = strstr(output, "<...> search starts here:");
    while (line && (line = strstr(line, "\n ")) && line < strstr(output, "\nEnd of search list.")) {
        char folder[PATH_MAX];
        line += strlen("\n ");
        text_format(folder, sizeof folder, "%.*s", (int)strcspn(line, "\n"), line);
        if (!flags_operand(folder, "/usr/include") && !strstr(folder, "/lib/gcc/"))
            text_append(compiler->header_folders, sizeof compiler->header_folders, "%s:", folder);
    }
}

static bool probe_target(struct compiler *compiler, struct error *error)
{
    char macros[MAX_MACRO_BYTES];
    const char *argv[] = {
        compiler->program, "-march=native", "-dM", "-E", "-v", "-xc", "/dev/null", NULL};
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
    read_header_folders(compiler, macros);
    digest_add(&compiler->target, compiler->header_folders);
    /* The rest of what -v prints may have the names of temporary files. */
    for (char *rest = macros, *line; (line = strsep(&rest, "\n"));)
        if (source_directive(line, "define"))
            digest_add(&compiler->target, line);
    return true;
}

/* Gives the rest of the line that has the heading, and then `ending`, in PATH_MAX bytes. */
static void read_listed(char *to, const char *output, const char *heading, const char *ending)
{
    const char *line = strstr(output, heading);
    line = line ? line + strlen(heading) : "";
    text_format(to, PATH_MAX, "%.*s%s", (int)strcspn(line, "\n"), line, ending);
}

static bool has_program(const char *folders, const char *name)
{
    char path[PATH_MAX];
    for (char *rest = strdupa(folders), *folder; (folder = strsep(&rest, ":"));)
        if (text_format(path, sizeof path, "%s/%s", folder, name) && access(path, X_OK) == 0)
            return true;
    return false;
}

static bool probe_folders(struct compiler *compiler, struct error *error)
{
    char output[4 * PATH_MAX];
    const char *argv[] = {compiler->program, "-print-search-dirs", NULL};
    if (!process_capture(argv, output, sizeof output, error))
        return false;
    /* The compiler's own folder is PREFIX/lib/gcc/TARGET/VERSION/. */
    if (strstr(output, "install: "))
        read_listed(compiler->prefix, output, "install: ", "/../../../..");
    /* The linker itself also looks in the last of these. */
    read_listed(compiler->library_folders, output, "libraries: =", ":/usr/local/lib");
    digest_add(&compiler->target, compiler->library_folders);
    char programs[PATH_MAX];
    read_listed(programs, output, "programs: =", "");
    compiler->has_cxx = has_program(programs, "cc1plus");
    compiler->has_fortran = has_program(programs, "f951");
    return true;
}

/* Finds the program's absolute path. Compilers run in folders of their own, where a relative path
 * would not lead to it. And a search of PATH under confinement would skip a compiler that may not
 * be read, and run the next. */
static void locate(char *path, const char *program)
{
    const char *folders = strchr(program, '/') ? NULL : getenv("PATH");
    for (char *rest = folders ? strdupa(folders) : NULL, *folder; (folder = strsep(&rest, ":"));)
        if (*folder == '/' && text_format(path, PATH_MAX, "%s/%s", folder, program) &&
            access(path, X_OK) == 0)
            return;
    if (!strchr(program, '/') || !realpath(program, path))
        text_copy(path, PATH_MAX, program);
}

bool compiler_probe(struct compiler *compiler, const char *program, struct error *error)
{
    *compiler = (struct compiler){0};
    locate(compiler->program, program);
    locate(compiler->clang, "clang");
    if (*compiler->clang != '/')
        *compiler->clang = '\0';
    char output[4096];
    const char *argv[] = {compiler->program, "--version", NULL};
    if (!process_capture(argv, output, sizeof output, error))
        return false;
    /* "cc (Debian 12.2.0-14) 12.2.0": the first word is only the name that it was called by. */
    output[strcspn(output, "\n")] = '\0';
    text_format(compiler->version, sizeof compiler->version, "gcc%s",
                output + strcspn(output, " "));
    return probe_target(compiler, error) && probe_folders(compiler, error);
}

const char *compiler_clang_version(const struct compiler *compiler)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static char version[VERSION_SIZE];
    char output[4096];
    pthread_mutex_lock(&lock);
    if (!*version && process_capture((const char *[]){compiler->clang, "--version", NULL}, output,
                                     sizeof output, &(struct error){0}))
        text_format(version, sizeof version, "%.*s", (int)strcspn(output, "\n"), output);
    bool is_known = *version;
    pthread_mutex_unlock(&lock);
    return is_known ? version : "clang";
}

static bool has_library(const char *folder, const char *name, char paths[LIBRARY_FORMS][PATH_MAX])
{
    static const char *const endings[LIBRARY_FORMS] = {".so", ".a"};
    bool is_file_name = name[0] == ':'; /* as in -l:libfoo.so.1 */
    for (size_t form = 0; form < LIBRARY_FORMS; form++) {
        text_format(paths[form], PATH_MAX, "%s/%s%s%s", folder, is_file_name ? "" : "lib",
                    name + is_file_name, is_file_name ? "" : endings[form]);
        if ((is_file_name && form > 0) || access(paths[form], F_OK) != 0)
            paths[form][0] = '\0';
    }
    return *paths[0] || *paths[1];
}

/* pip's wheels hold libcublas.so.13 with no libcublas.so, which is the name that -l looks for. */
static bool has_numbered_library(const char *folder, const char *name, char *path)
{
    char prefix[NAME_MAX];
    text_format(prefix, sizeof prefix, "lib%s.so.", name);
    DIR *listing = opendir(folder);
    const struct dirent *entry = NULL;
    while (listing && (entry = readdir(listing)) &&
           strncmp(entry->d_name, prefix, strlen(prefix)) != 0)
        continue;
    bool found = entry && text_format(path, PATH_MAX, "%s/%s", folder, entry->d_name);
    if (listing)
        closedir(listing);
    return found;
}

bool compiler_find_library(const struct compiler *compiler, const struct kernel *kernel,
                           const char *const *more_flags, const char *name,
                           char paths[LIBRARY_FORMS][PATH_MAX])
{
    const char *const *const lists[] = {kernel->flags, more_flags};
    for (size_t i = 0; i < LENGTH(lists); i++)
        for (const char *const *flag = lists[i]; flag && *flag; flag++) {
            const char *folder = flags_operand(*flag, "-L");
            if (folder &&
                (has_library(folder, name, paths) ||
                 (lists[i] == more_flags && has_numbered_library(folder, name, paths[0]))))
                return true;
        }
    for (char *rest = strdupa(compiler->library_folders), *folder; (folder = strsep(&rest, ":"));)
        if (has_library(folder, name, paths))
            return true;
    return false;
}
