#include "tuner/device/data.h"

#include <sys/stat.h>

#include "tuner/base/file.h"

/* Takes the file's digest, and copies it on the way unless `to` is NULL. */
static bool read_through(const char *from, const char *to, struct digest *id, struct error *error)
{
    FILE *in = fopen(from, "re"), *out = in && to ? fopen(to, "we") : NULL;
    *id = (struct digest){0};
    bool ok = in && (out || !to) && digest_add_stream(id, in, out) && (!out || fflush(out) == 0);
    if (!ok)
        error_set_errno(error, "cannot store %s", from);
    if (in)
        fclose(in);
    if (out)
        fclose(out);
    return ok;
}

bool data_add(struct cache *cache, const char *file, struct digest *id, struct npy *npy,
              struct error *error)
{
    return npy_read_header(file, npy, error) && read_through(file, NULL, id, error) &&
           cache_add_plain(cache, id, file, error);
}

static bool copy_in(struct cache *cache, const struct array_file *array, struct error *error)
{
    char folder[PATH_MAX], copy[PATH_MAX];
    struct digest id;
    struct stat status;
    if (!array->path)
        return fail(error, ERROR_INVALID, NULL,
                    "it is not in the cache, or no longer: send it again, as \"hone add\" does");
    if (stat(array->path, &status) == 0 && status.st_size > cache->max_bytes)
        return fail(error, ERROR_LIMIT, NULL, "it is larger than the limit of %s (max-data-bytes)",
                    text_bytes((double)cache->max_bytes).text);
    if (!cache_make_scratch(cache, folder, error))
        return false;
    bool ok = path_join(copy, folder, "array", error) &&
              read_through(array->path, copy, &id, error) &&
              (strcmp(id.hex, array->id.hex) == 0 ||
               fail(error, ERROR_INVALID, NULL, "%s has changed since it was read: send SIGHUP",
                    array->path)) &&
              cache_add_plain(cache, &id, copy, error);
    folder_remove(folder);
    return ok;
}

static bool provide(struct cache *cache, const struct array_file *array, const char *field,
                    const struct operand *operand, struct error *error)
{
    char path[PATH_MAX];
    struct npy npy;
    if (!*array->id.hex)
        return true;
    cache_path(cache, &array->id, path);
    if ((cache_has_plain(cache, &array->id) || copy_in(cache, array, error)) &&
        npy_read_header(path, &npy, error) && npy_fits(&npy, operand, error))
        return true;
    text_copy(error->field, sizeof error->field, field);
    return fail_at(error, "the %s for %s", field, operand->name);
}

bool data_provide(struct cache *cache, const struct problem *problem, const struct layout *layout,
                  struct error *error)
{
    for (size_t i = 0; i < layout->count; i++) {
        const struct arg *arg = &problem->op->args[i];
        if (!provide(cache, &arg->data, "data", &layout->operands[i], error) ||
            !provide(cache, &arg->answer, "answer", &layout->operands[i], error))
            return false;
    }
    return true;
}
