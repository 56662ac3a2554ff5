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

void readable_push(struct readable *readable, struct path_link **list, const char *path)
{
    size_t size = strlen(path) + 1;
    struct path_link *link =
        arena_array(&readable->arena, 1, sizeof *link + size, &(struct error){0});
    readable->lacked_memory |= !link;
    if (!link)
        return;
    memcpy(link->path, path, size);
    link->next = *list;
    *list = link;
}

void readable_add_secret(struct readable *readable, const char *path)
{
    char real[PATH_MAX];
    if (realpath(path, real))
        readable_push(readable, &readable->secrets, real);
}

/* Adds those of the folder's entries that are links to libraries, or else those that are not
 * links. */
static void add_entries(struct readable *readable, const char *folder, bool library_links)
{
    DIR *listing = opendir(folder);
    if (!listing)
        return;
    for (const struct dirent *entry; (entry = readdir(listing));) {
        char path[PATH_MAX];
        struct stat status;
        const char *name = entry->d_name;
        if (strcmp(name, ".") == 0 || strcmp(name, "..") == 0 ||
            (library_links && !strstr(name, ".so")))
            continue;
        if (text_format(path, sizeof path, "%s/%s", folder, name) && lstat(path, &status) == 0 &&
            S_ISLNK(status.st_mode) == library_links)
            readable_add(readable, path);
    }
    closedir(listing);
}

void readable_add(struct readable *readable, const char *path)
{
    char real[PATH_MAX];
    if (readable->lacked_memory || !realpath(path, real) ||
        is_within_any(real, readable->secrets) || is_within_any(real, readable->paths))
        return;
    /* Other processes' command lines are in /proc, and the disks themselves in /dev. */
    if (strcmp(real, "/proc") == 0 || strcmp(real, "/dev") == 0)
        return;
    if (holds_any(real, readable->secrets))
        add_entries(readable, real, false);
    else
        readable_push(readable, &readable->paths, real);
}

void readable_add_search_path(struct readable *readable, const char *folders)
{
    for (char *rest = folders ? strdupa(folders) : NULL, *folder; (folder = strsep(&rest, ":"));) {
        if (strcmp(folder, ".") == 0) /* That would be whatever folder honed was started in. */
            continue;
        readable_add(readable, folder);
        add_entries(readable, folder, true);
    }
}

static void add_loader_folders(struct readable *readable)
{
    glob_t files = {0};
    glob("/etc/ld.so.conf{,.d/*.conf}", GLOB_BRACE, NULL, &files);
    for (size_t i = 0; i < files.gl_pathc; i++) {
        char *text = file_read(files.gl_pathv[i], MAX_LOADER_FILE_BYTES, NULL, &(struct error){0});
        for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
            line = text_trim(strsep(&line, "#"));
            if (line[0] == '/')
                readable_add(readable, line);
        }
        free(text);
    }
    globfree(&files);
}

/* Adds the folder of a library that the daemon has loaded. The worker is linked in the same way, so
 * its libraries are there too. */
static int add_loaded_folder(struct dl_phdr_info *library, size_t size, void *readable)
{
    (void)size;
    char folder[PATH_MAX];
    if (library->dlpi_name[0] == '/' &&
        path_beside(folder, library->dlpi_name, ".", &(struct error){0}))
        readable_add(readable, folder);
    return 0;
}

void readable_add_system(struct readable *readable)
{
    for (size_t i = 0; i < LENGTH(system_paths); i++)
        readable_add(readable, system_paths[i]);
    for (size_t i = 0; i < LENGTH(search_variables); i++)
        readable_add_search_path(readable, getenv(search_variables[i]));
    add_loader_folders(readable);
    dl_iterate_phdr(add_loaded_folder, readable);
}

bool readable_has(const struct readable *readable, const char *path)
{
    char real[PATH_MAX];
    return realpath(path, real) && is_within_any(real, readable->paths);
}
