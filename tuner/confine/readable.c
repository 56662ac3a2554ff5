#include "tuner/confine/readable.h"

#include <dirent.h>
#include <glob.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "tuner/base/file.h"
#include "tuner/base/text.h"

enum { MAX_LOADER_FILE_BYTES = 1 << 16 };

static const char *const system_paths[] = {
    "/usr",
    "/bin",
    "/lib",
    "/lib64",
    "/nix/store",
    "/gnu/store",
    "/etc/localtime",
    "/etc/ld.so.cache",
    "/etc/ld.so.conf",
    "/etc/ld.so.conf.d",
    "/etc/ld.so.preload",
    "/dev/zero",
    "/dev/urandom",
    "/sys/devices/system",
    "/sys/kernel/mm",
};

static const char *const search_variables[] = {"LD_LIBRARY_PATH", "LIBRARY_PATH", "CPATH",
                                               "C_INCLUDE_PATH"};

static bool is_within(const char *path, const char *folder)
{
    size_t length = strcmp(folder, "/") == 0 ? 0 : strlen(folder);
    return strncmp(path, folder, length) == 0 && (path[length] == '/' || !path[length]);
}

static bool is_within_any(const char *path, const struct path_link *folders)
{
    while (folders && !is_within(path, folders->path))
        folders = folders->next;
    return folders != NULL;
}

static bool holds_any(const char *folder, const struct path_link *paths)
{
    while (paths && !is_within(paths->path, folder))
        paths = paths->next;
    return paths != NULL;
}

bool path_link_push(struct path_link **list, const char *path, struct arena *arena,
                    struct error *error)
{
    struct path_link *link = arena_array(arena, 1, sizeof *link, error);
    if (!link || !(link->path = arena_text(arena, path, error)))
        return false;
    link->next = *list;
    *list = link;
    return true;
}

bool readable_add_secret(struct readable *readable, const char *path, struct error *error)
{
    char real[PATH_MAX];
    return !realpath(path, real) ||
           path_link_push(&readable->secrets, real, &readable->arena, error);
}

/* Adds those of the folder's entries that are links to libraries, or else those that are not
 * links. */
static bool add_entries(struct readable *readable, const char *folder, bool library_links,
                        struct error *error)
{
    DIR *listing = opendir(folder);
    if (!listing)
        return true;
    bool ok = true;
    for (const struct dirent *entry; ok && (entry = readdir(listing));) {
        char path[PATH_MAX];
        struct stat status;
        const char *name = entry->d_name;
        if (strcmp(name, ".") == 0 || strcmp(name, "..") == 0 ||
            (library_links && !strstr(name, ".so")) || !path_join(path, folder, name, error) ||
            lstat(path, &status) != 0)
            continue;
        if (S_ISLNK(status.st_mode) == library_links)
            ok = readable_add(readable, path, error);
    }
    closedir(listing);
    return ok;
}

bool readable_add(struct readable *readable, const char *path, struct error *error)
{
    char real[PATH_MAX];
    if (!realpath(path, real) || is_within_any(real, readable->secrets) ||
        is_within_any(real, readable->paths))
        return true;
    /* Other processes' command lines are in /proc, and the disks themselves in /dev. */
    if (strcmp(real, "/proc") == 0 || strcmp(real, "/dev") == 0)
        return true;
    return holds_any(real, readable->secrets)
               ? add_entries(readable, real, false, error)
               : path_link_push(&readable->paths, real, &readable->arena, error);
}

/* "." is passed over, as it would be whatever folder honed was started in. */
bool readable_add_search_path(struct readable *readable, const char *folders, struct error *error)
{
    for (char *rest = folders ? strdupa(folders) : NULL, *folder; (folder = strsep(&rest, ":"));)
        if (strcmp(folder, ".") != 0 &&
            !(readable_add(readable, folder, error) && add_entries(readable, folder, true, error)))
            return false;
    return true;
}

static bool add_loader_folders(struct readable *readable, struct error *error)
{
    glob_t files = {0};
    glob("/etc/ld.so.conf{,.d/*.conf}", GLOB_BRACE, NULL, &files);
    bool ok = true;
    for (size_t i = 0; ok && i < files.gl_pathc; i++) {
        struct error ignored;
        char *text = file_read(files.gl_pathv[i], MAX_LOADER_FILE_BYTES, NULL, &ignored);
        for (char *rest = text, *line; ok && (line = strsep(&rest, "\n"));) {
            line = text_trim(strsep(&line, "#"));
            ok = line[0] != '/' || readable_add(readable, line, error);
        }
        free(text);
    }
    globfree(&files);
    return ok;
}

/* Adds the folder of a library that the daemon has loaded. The worker is linked in the same way, so
 * its libraries are there too. Returns nonzero if memory runs out. */
static int add_loaded_folder(struct dl_phdr_info *library, size_t size, void *readable)
{
    (void)size;
    char folder[PATH_MAX];
    struct error ignored;
    return library->dlpi_name[0] == '/' && path_beside(folder, library->dlpi_name, ".", &ignored) &&
           !readable_add(readable, folder, &ignored);
}

bool readable_add_system(struct readable *readable, struct error *error)
{
    for (size_t i = 0; i < LENGTH(system_paths); i++)
        if (!readable_add(readable, system_paths[i], error))
            return false;
    for (size_t i = 0; i < LENGTH(search_variables); i++)
        if (!readable_add_search_path(readable, getenv(search_variables[i]), error))
            return false;
    return add_loader_folders(readable, error) &&
           (dl_iterate_phdr(add_loaded_folder, readable) == 0 || fail_memory(error));
}

bool readable_has(const struct readable *readable, const char *path)
{
    char real[PATH_MAX];
    return realpath(path, real) && is_within_any(real, readable->paths);
}
