#include "tuner/worker/cuda/cubins.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "tuner/base/text.h"

static void unload(struct cubin *cubin, const struct context *context)
{
    if (cubin->module)
        context->driver.module_unload(cubin->module);
    free(cubin->report);
    *cubin = (struct cubin){0};
}

static bool read_image(struct cubin *cubin, FILE *file, const char *path, struct error *error)
{
    struct stat status;
    if (fstat(fileno(file), &status) != 0 || fseek(file, sizeof *cubin->report, SEEK_SET) != 0)
        return fail_errno(error, "cannot read %s", path);
    size_t bytes = (size_t)status.st_size, alignment = alignof(struct cubin_report);
    if (bytes <= sizeof *cubin->report)
        return fail(error, ERROR_SYSTEM, NULL, "%s is damaged: delete it", path);
    size_t room = (bytes / alignment + 1) * alignment;
    if (!(cubin->report = allocated(aligned_alloc(alignment, room), error)))
        return false;
    memset(cubin->report, 0, room);
    return cubin_report_read(cubin->report, path, error) &&
           (fread(cubin->report + 1, bytes - sizeof *cubin->report, 1, file) == 1 ||
            fail_errno(error, "cannot read %s", path));
}

static bool load(struct cubin *cubin, const struct context *context, const char *path,
                 struct error *error)
{
    FILE *file = fopen(path, "rbe");
    if (!file)
        return fail_errno(error, "cannot read %s", path);
    cuda_module module = NULL;
    bool ok = read_image(cubin, file, path, error) &&
              driver_ok(&context->driver, context->driver.module_load(&module, cubin->report + 1),
                        "cannot load it", error);
    fclose(file);
    if (ok) {
        cubin->module = module;
        text_copy(cubin->path, sizeof cubin->path, path);
    }
    return ok;
}

const struct cubin *cubins_get(struct cubins *cubins, const struct context *context,
                               const char *path, struct error *error)
{
    struct cubin *found = NULL, *oldest = cubins->items;
    for (struct cubin *each = cubins->items; each < cubins->items + MAX_CUBINS; each++) {
        if (strcmp(each->path, path) == 0)
            found = each;
        if (each->last_use < oldest->last_use)
            oldest = each;
    }
    if (!found) {
        unload(found = oldest, context);
        if (!load(found, context, path, error))
            return NULL;
    }
    found->last_use = ++cubins->uses;
    return found;
}
