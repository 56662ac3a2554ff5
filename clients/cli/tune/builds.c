#include "clients/cli/tune/builds.h"

#include <fcntl.h>
#include <fts.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "tuner/base/file.h"
#include "tuner/base/text.h"

/* Only so many files of the working folder are watched, and only so long a file may be a log. */
enum { MAX_LISTED_FILES = 50000, MAX_LOG_BYTES = 1 << 20 };

struct file_state {
    char *path; /* absolute */
    struct stat status;
    bool is_named; /* by the command */
};

/* A file as one set's build left it. */
struct product {
    const char *path, *set;
    const char *copy; /* NULL unless the command names the file */
    const char *text; /* NULL unless it is short text, which a later build might only add to */
    bool is_overwritten;
};

static int by_path(const void *a, const void *b)
{
    return strcmp(((const struct file_state *)a)->path, ((const struct file_state *)b)->path);
}

static bool add_file(struct file_state **files, size_t *count, const char *path, bool is_named,
                     struct error *error)
{
    struct file_state file = {.is_named = is_named};
    if (stat(path, &file.status) != 0 || !S_ISREG(file.status.st_mode))
        return true;
    file.path = *path == '/' && !is_named ? strdup(path) : realpath(path, NULL);
    if (allocated(file.path, error) && array_append(files, count, file, error))
        return true;
    free(file.path);
    return false;
}

static void free_files(struct file_state *files, size_t count)
{
    for (size_t i = 0; i < count; i++)
        free(files[i].path);
    free(files);
}

/* Gives them in the order of their paths. Hidden folders are left out. */
static bool list_files(struct file_state **files, size_t *count, const char *const *command,
                       const char *const *script, struct error *error)
{
    char here[PATH_MAX];
    bool ok = getcwd(here, sizeof here) || fail_errno(error, "cannot read the working folder");
    FTS *tree =
        ok ? fts_open((char *[]){here, NULL}, FTS_PHYSICAL | FTS_NOCHDIR | FTS_XDEV, NULL) : NULL;
    for (FTSENT *entry; ok && tree && *count < MAX_LISTED_FILES && (entry = fts_read(tree));)
        if (entry->fts_info == FTS_D && entry->fts_level > 0 && *entry->fts_name == '.')
            fts_set(tree, entry, FTS_SKIP);
        else if (entry->fts_info == FTS_F)
            ok = add_file(files, count, entry->fts_path, false, error);
    if (tree)
        fts_close(tree);
    for (; ok && *command; command++)
        ok = add_file(files, count, *command, true, error);
    for (; ok && *script; script++)
        ok = add_file(files, count, *script, false, error);
    if (ok && *files)
        qsort(*files, *count, sizeof **files, by_path);
    return ok;
}

bool builds_begin(struct builds *builds, const char *const *command, const char *const *script,
                  struct error *error)
{
    free_files(builds->before, builds->before_count);
    builds->before = NULL;
    builds->before_count = 0;
    bool ok = list_files(&builds->before, &builds->before_count, command, script, error);
    /* Files' times advance in ticks, and a write by the build must not have the time of the last.
     */
    struct timespec tick = {0};
    clock_getres(CLOCK_REALTIME_COARSE, &tick);
    nanosleep(&tick, NULL);
    return ok;
}

static bool was_written(const struct builds *builds, const struct file_state *file)
{
    const struct file_state *old =
        builds->before ? bsearch(file, builds->before, builds->before_count, sizeof *old, by_path)
                       : NULL;
    return !old || old->status.st_ino != file->status.st_ino ||
           old->status.st_ctim.tv_sec != file->status.st_ctim.tv_sec ||
           old->status.st_ctim.tv_nsec != file->status.st_ctim.tv_nsec;
}

/* The old file is removed first, as it may be a program that is still mapped. */
static bool copy_file(const char *from, const char *to)
{
    struct stat status;
    int in = open(from, O_RDONLY | O_CLOEXEC), out = -1;
    ssize_t copied = -1;
    if (in >= 0 && fstat(in, &status) == 0 && (unlink(to), true))
        out = open(to, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, status.st_mode & ACCESSPERMS);
    while (out >= 0 && (copied = sendfile(out, in, NULL, INT32_MAX)) > 0)
        continue;
    if (in >= 0)
        close(in);
    return out >= 0 && close(out) == 0 && copied == 0;
}

static bool keep_copy(struct builds *builds, struct product *product, struct error *error)
{
    char path[PATH_MAX];
    if (!*builds->copies) {
        const char *folder = getenv("TMPDIR");
        text_format(path, sizeof path, "%s/hone-XXXXXX", folder && *folder ? folder : "/tmp");
        if (!mkdtemp(path))
            return fail_errno(error, "cannot make %s", path);
        text_copy(builds->copies, sizeof builds->copies, path);
    }
    text_format(path, sizeof path, "%s/%zu", builds->copies, builds->product_count);
    return (copy_file(product->path, path) || fail_errno(error, "cannot copy %s", product->path)) &&
           (product->copy = arena_text(&builds->arena, path, error));
}

/* A file to which a build has only added lines is taken for a log, and is not overwritten. */
static bool add_product(struct builds *builds, const struct file_state *file, const char *set,
                        struct error *error)
{
    struct product added = {arena_text(&builds->arena, file->path, error), .set = set};
    size_t length = 0;
    char *text = file->is_named
                     ? NULL
                     : file_read_input(file->path, MAX_LOG_BYTES, &length, &(struct error){0});
    if (text && length > 0 && strlen(text) == length && text[length - 1] == '\n')
        added.text = arena_text(&builds->arena, text, error);
    free(text);
    for (size_t i = 0; i < builds->product_count; i++) {
        struct product *old = &builds->products[i];
        if (strcmp(old->path, file->path) != 0)
            continue;
        old->is_overwritten =
            !(old->text && added.text && strncmp(old->text, added.text, strlen(old->text)) == 0);
    }
    return added.path && (!file->is_named || keep_copy(builds, &added, error)) &&
           array_append(&builds->products, &builds->product_count, added, error);
}

bool builds_end(struct builds *builds, const char *set, bool has_passed, const char *const *command,
                const char *const *script, struct error *error)
{
    struct file_state *files = NULL;
    size_t count = 0;
    for (size_t i = 0; i < builds->product_count; i++)
        if (strcmp(builds->products[i].set, set) == 0)
            builds->products[i].set = "";
    bool ok = (set = arena_text(&builds->arena, set, error)) &&
              list_files(&files, &count, command, script, error) &&
              (!has_passed || array_append(&builds->sets, &builds->set_count, set, error));
    for (size_t i = 0; ok && i < count; i++)
        if (i + 1 < count && by_path(&files[i], &files[i + 1]) == 0)
            files[i + 1].is_named |= files[i].is_named;
        else if (was_written(builds, &files[i]))
            ok = add_product(builds, &files[i], set, error);
    free_files(files, count);
    return ok;
}

bool builds_make_current(struct builds *builds, const char *set)
{
    struct product *end = builds->products + builds->product_count;
    bool is_built = false;
    for (size_t i = 0; i < builds->set_count; i++)
        is_built |= strcmp(builds->sets[i], set) == 0;
    for (struct product *own = builds->products; is_built && own < end; own++) {
        if (strcmp(own->set, set) != 0 || !own->is_overwritten)
            continue;
        for (struct product *other = builds->products; own->copy && other < end; other++)
            other->is_overwritten |= strcmp(other->path, own->path) == 0;
        if (!own->copy || !copy_file(own->copy, own->path)) {
            builds->overwritten = own->path;
            return false;
        }
        own->is_overwritten = false;
    }
    return is_built;
}

void builds_free(struct builds *builds)
{
    if (*builds->copies)
        folder_remove(builds->copies);
    free_files(builds->before, builds->before_count);
    free(builds->products);
    free(builds->sets);
    arena_free(&builds->arena);
}
