#include "daemon/catalog/upload_store.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

#include "daemon/core/log.h"
#include "tuner/base/file.h"

/* "my_sum.kernel". It does not end in .json, or a --kernels folder above it would load it too. */
static bool path_of(char *path, const char *folder, enum entry_kind kind, const char *name,
                    struct error *error)
{
    char file[2 * NAME_SIZE];
    text_format(file, sizeof file, "%s.%s", name, entry_kind_names[kind]);
    for (char *letter = file; *letter; letter++)
        *letter = (char)tolower((unsigned char)*letter);
    return text_is_name(name) ? path_join(path, folder, file, error)
                              : fail(error, ERROR_INVALID, "name", "\"%.64s\" is not a name", name);
}

char *upload_store_text(const char *folder, enum entry_kind kind, const char *name,
                        struct error *error)
{
    char path[PATH_MAX];
    struct stat status;
    if (!path_of(path, folder, kind, name, error))
        return NULL;
    if (stat(path, &status) == 0)
        return file_read(path, (size_t)status.st_size, NULL, error);
    error_set_errno(error, "cannot read %s", path);
    return NULL;
}

bool upload_store_append(struct upload_store *uploads, const struct upload *upload,
                         struct error *error)
{
    if (!array_reserve(&uploads->items, uploads->count, error))
        return false;
    uploads->items[uploads->count] = *upload;
    uploads->items[uploads->count].text = allocated(strdup(upload->text), error);
    return uploads->items[uploads->count++].text != NULL;
}

static bool add_file(struct upload_store *uploads, const char *folder, const char *file,
                     struct error *error)
{
    struct upload upload = {0};
    size_t length = text_identifier_length(file);
    if (length == 0 || file[length] != '.')
        return true;
    while (upload.kind < ENTRY_SUITE &&
           strcmp(file + length + 1, entry_kind_names[upload.kind]) != 0)
        upload.kind++;
    if (upload.kind == ENTRY_SUITE)
        return true;
    text_format(upload.name, sizeof upload.name, "%.*s", (int)length, file);
    upload.text = upload_store_text(folder, upload.kind, upload.name, error);
    if (!upload.text && !error->is_shortage)
        log_line("not loaded: %s", error->message);
    bool ok = upload.text ? upload_store_append(uploads, &upload, error) : !error->is_shortage;
    free(upload.text);
    return ok;
}

bool upload_store_read(struct upload_store *uploads, const char *folder, struct error *error)
{
    struct dirent **entries = NULL;
    int count = scandir(folder, &entries, NULL, alphasort);
    bool ok = count >= 0 || errno == ENOENT || fail_errno(error, "cannot read %s", folder);
    *uploads = (struct upload_store){0};
    for (int i = 0; i < count; i++) {
        ok = ok && add_file(uploads, folder, entries[i]->d_name, error);
        free(entries[i]);
    }
    free(entries);
    return ok;
}

void upload_store_free(struct upload_store *uploads)
{
    for (size_t i = 0; i < uploads->count; i++)
        free(uploads->items[i].text);
    free(uploads->items);
    *uploads = (struct upload_store){0};
}

bool upload_store_drop(struct upload_store *uploads, enum entry_kind kind, const char *name)
{
    for (size_t i = 0; i < uploads->count; i++) {
        struct upload *item = &uploads->items[i];
        if (item->kind == kind && strcasecmp(item->name, name) == 0) {
            free(item->text);
            memmove(item, item + 1, (--uploads->count - i) * sizeof *item);
            return true;
        }
    }
    return false;
}

bool upload_store_save(const char *folder, const struct upload *upload, struct error *error)
{
    char path[PATH_MAX], draft[PATH_MAX], parent[PATH_MAX];
    if (!path_of(path, folder, upload->kind, upload->name, error) ||
        !path_join(draft, folder, ".draft", error) || !path_join(parent, folder, "..", error) ||
        !folder_make(folder, error) || !path_sync(parent, error))
        return false;
    if (file_write(draft, upload->text, error) && path_sync(draft, error) &&
        (rename(draft, path) == 0 || fail_errno(error, "cannot write %s", path)))
        return true;
    unlink(draft);
    return false;
}

bool upload_store_erase(const char *folder, enum entry_kind kind, const char *name,
                        struct error *error)
{
    char path[PATH_MAX];
    return path_of(path, folder, kind, name, error) &&
           (unlink(path) == 0 || fail_errno(error, "cannot delete %s", path));
}

double upload_store_saved_s(const char *folder, enum entry_kind kind, const char *name)
{
    char path[PATH_MAX];
    struct stat status;
    if (!path_of(path, folder, kind, name, &(struct error){0}) || stat(path, &status) != 0)
        return 0;
    return (double)status.st_mtim.tv_sec + 1e-9 * (double)status.st_mtim.tv_nsec;
}
