#include "tuner/cuda_tool/nvrtc.h"

#include <dlfcn.h>
#include <link.h>
#include <stdlib.h>

#include "tuner/base/file.h"
#include "tuner/base/text.h"

enum { MAX_TARGETS = 256 };

#define SYMBOL_OWNER struct nvrtc
static const struct symbol functions[] = {NVRTC_FUNCTIONS(SYMBOL_ROW)};

bool nvrtc_open(struct nvrtc *nvrtc, const char *name, struct error *error)
{
    *nvrtc = (struct nvrtc){0};
    void *library = dlopen(name, RTLD_NOW | RTLD_LOCAL);
    struct link_map *loaded = NULL;
    if (!library || dlinfo(library, RTLD_DI_LINKMAP, &loaded) != 0)
        return fail(error, ERROR_UNAVAILABLE, NULL, "%s", dlerror());
    if (!realpath(loaded->l_name, nvrtc->path))
        return fail_errno(error, "cannot find %s", loaded->l_name);
    const char *missing = symbols_resolve(library, functions, LENGTH(functions), nvrtc);
    if (missing)
        return fail(error, ERROR_UNAVAILABLE, NULL, "%s has no %s", nvrtc->path, missing);
    if (nvrtc->get_version(&nvrtc->major, &nvrtc->minor) != 0)
        return fail(error, ERROR_UNAVAILABLE, NULL, "%s does not give its version", nvrtc->path);
    /* NVRTC opens this by its name alone when it compiles, and so misses the one beside it if their
     * folder is not on the loader's path. */
    char builtins[64], path[PATH_MAX];
    text_format(builtins, sizeof builtins, "libnvrtc-builtins.so.%d.%d", nvrtc->major,
                nvrtc->minor);
    if (path_beside(path, nvrtc->path, builtins, &(struct error){0}))
        dlopen(path, RTLD_NOW | RTLD_LOCAL);
    return true;
}

bool nvrtc_has_target(const struct nvrtc *nvrtc, int compute_capability)
{
    int targets[MAX_TARGETS] = {0}, count = 0;
    if (nvrtc->target_count(&count) != 0 || count > MAX_TARGETS || nvrtc->targets(targets) != 0)
        return false;
    for (int i = 0; i < count; i++)
        if (targets[i] == compute_capability)
            return true;
    return false;
}
