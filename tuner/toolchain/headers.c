#include "tuner/toolchain/headers.h"

#include <fnmatch.h>
#include <fts.h>
#include <stdlib.h>

#include "tuner/base/file.h"
#include "tuner/catalog/source.h"
#include "tuner/confine/flags.h"

enum { MAX_FOLDERS = 256, MAX_HEADER_BYTES = 16 << 20, MAX_DEPTH = 200, MAX_LISTED = 20000 };

static const char *const folder_options[] = {"-I", "-iquote", "-isystem", "-idirafter",
                                             "--include-path="};
static const char source_names[] = "*.@(h|hh|hpp|hxx|cuh|inc|inl|def|c|cu)";

struct scan {
    const struct confinement *confinement;
    const char *folders[MAX_FOLDERS];
    size_t folder_count;
    struct digest *digest;
    struct watch *watch;
    size_t depth;
    bool includes_macro;
};

static void scan_text(struct scan *scan, const char *text, const char *path);

static void take_file(struct scan *scan, const char *path)
{
    if (!watch_add(scan->watch, path) || !input_is_readable(scan->confinement, path))
        return;
    digest_add(scan->digest, basename(path));
    input_digest(path, scan->digest);
    struct error error = {0};
    char *real = realpath(path, NULL); /* Or "../x/a.h" would lead on to ever longer paths. */
    char *text =
        real && scan->depth < MAX_DEPTH ? file_read(real, MAX_HEADER_BYTES, NULL, &error) : NULL;
    scan->watch->lacked_memory |= !real || error.is_shortage;
    scan->depth++;
    if (text)
        scan_text(scan, text, real);
    scan->depth--;
    free(text);
    free(real);
}

/* Every file of that name counts, not only the first, as #include_next goes on to the others. */
static void take_name(struct scan *scan, const char *name, const char *includer)
{
    char path[PATH_MAX];
    if ((includer || *name == '/') &&
        path_beside(path, includer ? includer : "", name, &(struct error){0}))
        take_file(scan, path);
    for (size_t i = 0; *name != '/' && i < scan->folder_count; i++)
        if (text_format(path, sizeof path, "%s/%s", scan->folders[i], name))
            take_file(scan, path);
}

/* Takes in whatever on the line stands in quotes or angle brackets, and could be a file's name. */
static void take_names(struct scan *scan, const char *line, const char *includer)
{
    for (const char *at = line; *(at += strcspn(at, "\"<\n")) && *at != '\n'; at++) {
        char name[256];
        size_t length = strcspn(at + 1, "\">\\\n");
        if (length > 0 && at[1] != ' ' && at[1 + length] && at[1 + length] != '\n' &&
            text_format(name, sizeof name, "%.*s", (int)length, at + 1))
            take_name(scan, name, includer);
    }
}

/* `path` is NULL for the source itself, which is compiled in an empty folder. */
static void scan_text(struct scan *scan, const char *text, const char *path)
{
    for (const char *line = text, *end; *line; line = end + (*end != '\0')) {
        end = strchrnul(line, '\n');
        const char *operand = source_directive(line, "include");
        scan->includes_macro |= operand && *operand != '"' && *operand != '<';
        if ((line[strspn(line, " \t")] == '#' && !source_directive(line, "line")) ||
            memmem(line, (size_t)(end - line), "incbin", strlen("incbin")))
            take_names(scan, line, path);
    }
}

static int by_name(const FTSENT **a, const FTSENT **b)
{
    return strcmp((*a)->fts_name, (*b)->fts_name);
}

/* A macro can put any name together, so all the sources in the folder count. */
static void take_folder(struct scan *scan, const char *folder)
{
    FTS *walk = fts_open((char *const[]){(char *)folder, NULL}, FTS_LOGICAL | FTS_NOCHDIR, by_name);
    scan->watch->lacked_memory |= !walk;
    FTSENT *entry = NULL;
    for (size_t listed = 0; walk && listed < MAX_LISTED && (entry = fts_read(walk)); listed++) {
        if (entry->fts_level > FTS_ROOTLEVEL && entry->fts_name[0] == '.')
            fts_set(walk, entry, FTS_SKIP);
        else if (entry->fts_info == FTS_D)
            watch_add(scan->watch, entry->fts_path);
        else if (entry->fts_info == FTS_F &&
                 fnmatch(source_names, entry->fts_name, FNM_EXTMATCH) == 0)
            take_file(scan, entry->fts_path);
    }
    if (walk)
        fts_close(walk);
}

static void add_folder(struct scan *scan, const char *folder)
{
    if (folder && *folder == '/' && scan->folder_count < MAX_FOLDERS)
        scan->folders[scan->folder_count++] = folder;
}

void headers_digest(const struct compiler *compiler, const struct confinement *confinement,
                    const char *source, const char *const *flags, struct digest *digest,
                    struct watch *watch)
{
    struct scan scan = {confinement, .digest = digest, .watch = watch};
    for (const char *const *flag = flags; *flag; flag++)
        for (size_t i = 0; i < LENGTH(folder_options); i++)
            add_folder(&scan, flags_operand(*flag, folder_options[i]));
    for (char *rest = strdupa(compiler->header_folders); rest;)
        add_folder(&scan, strsep(&rest, ":"));
    scan_text(&scan, source, NULL);
    for (const char *const *flag = flags; *flag; flag++)
        take_names(&scan, *flag, NULL);
    for (size_t i = 0; scan.includes_macro && i < scan.folder_count; i++)
        if (strcmp(scan.folders[i], "/usr/local/include") != 0)
            take_folder(&scan, scan.folders[i]);
}
