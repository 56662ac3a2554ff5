#include "tuner/base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tuner/base/text.h"

bool path_join(char *path, const char *folder, const char *name, struct error *error)
{
    return text_format(path, PATH_MAX, "%s/%s", folder, name) ||
           fail(error, ERROR_LIMIT, NULL, "the path %.200s... is too long", path);
}

bool path_beside(char *path, const char *file, const char *name, struct error *error)
{
    const char *slash = strrchr(file, '/');
    int folder_length = slash && name[0] != '/' ? (int)(slash + 1 - file) : 0;
    return text_format(path, PATH_MAX, "%.*s%s", folder_length, file, name) ||
           fail(error, ERROR_LIMIT, NULL, "the path %.200s... is too long", path);
}

/* `file` is NULL if it could not be opened. */
static char *read_stream(FILE *file, const char *path, size_t limit, size_t *length,
                         struct error *error)
{
    static const char mark[] = "\xef\xbb\xbf";
    char *text = NULL;
    size_t size = 0, room = 0;
    bool ok = file;
    while (ok && size == room && size <= limit) {
        room = MIN(4 * room + BUFSIZ, limit + 1);
        char *grown = realloc(text, room);
        if (grown) {
            text = grown;
            size += fread(text + size, 1, room - size, file);
        }
        ok = grown && !ferror(file);
    }
    if (!ok)
        error_set_errno(error, "cannot read %s", path);
    else if (size > limit)
        ok = fail(error, ERROR_LIMIT, NULL, "%s is larger than the limit of %s", path,
                  text_bytes((double)limit).text);
    if (!ok) {
        free(text);
        return NULL;
    }
    text[size] = '\0';
    if (strncmp(text, mark, strlen(mark)) == 0) {
        size -= strlen(mark);
        memmove(text, text + strlen(mark), size + 1);
    }
    if (length)
        *length = size;
    return text;
}

char *file_read(const char *path, size_t limit, size_t *length, struct error *error)
{
    FILE *file = fopen(path, "re");
    char *text = read_stream(file, path, limit, length, error);
    if (file)
        fclose(file);
    return text;
}

/* Not by /dev/stdin, which cannot be opened if it is a socket or, as under sudo, another's pipe. */
char *file_read_input(const char *path, size_t limit, size_t *length, struct error *error)
{
    return strcmp(path, "-") == 0 ? read_stream(stdin, file_input_name(path), limit, length, error)
                                  : file_read(path, limit, length, error);
}

const char *file_input_name(const char *path)
{
    return strcmp(path, "-") == 0 ? "standard input" : path;
}

bool file_write(const char *path, const char *text, struct error *error)
{
    FILE *file = fopen(path, "we");
    if (!file)
        return fail_errno(error, "cannot write %s", path);
    bool written = fputs(text, file) >= 0;
    return (fclose(file) == 0 && written) || fail_errno(error, "cannot write %s", path);
}

bool path_sync(const char *path, struct error *error)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    bool ok = (fd >= 0 && fsync(fd) == 0) || fail_errno(error, "cannot write %s", path);
    if (fd >= 0)
        close(fd);
    return ok;
}

bool folder_make(const char *path, struct error *error)
{
    char partial[PATH_MAX];
    if (!path_join(partial, path, "", error))
        return false;
    for (char *slash = partial; (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        if (mkdir(partial, S_IRWXU) != 0 && errno != EEXIST)
            return fail_errno(error, "cannot make the folder %s", partial);
        *slash = '/';
    }
    return true;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
    (void)status, (void)type, (void)walk;
    remove(path);
    return 0;
}

void folder_remove(const char *path)
{
    nftw(path, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}
