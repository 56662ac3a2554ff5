#include "tuner/worker/modules.h"

#include <dlfcn.h>

struct open_module *modules_find(struct modules *modules, const char *path)
{
    struct open_module *found = modules->open;
    for (size_t i = 1; i < MAX_OPEN_MODULES && strcmp(found->path, path) != 0; i++)
        if (strcmp(modules->open[i].path, path) == 0 || modules->open[i].last_use < found->last_use)
            found = &modules->open[i];
    found->last_use = ++modules->uses;
    return found;
}

const struct open_module *modules_get(struct modules *modules, const struct invocation *invocation,
                                      struct error *error)
{
    struct open_module *module = modules_find(modules, invocation->module);
    if (strcmp(module->path, invocation->module) == 0)
        return module;
    if (module->handle)
        dlclose(module->handle);
    /* Symbols are local, or one BLAS would bind to another's. A library is never unloaded, as its
     * threads may still run. */
    module->handle = dlopen(invocation->module,
                            RTLD_NOW | RTLD_LOCAL | (invocation->library ? RTLD_NODELETE : 0));
    module->contents = module->handle ? dlsym(module->handle, KERNEL_MODULE_SYMBOL) : NULL;
    text_copy(module->path, sizeof module->path, module->contents ? invocation->module : "");
    if (!module->contents)
        error_set(error, ERROR_SYSTEM, NULL, "cannot load it: %s", dlerror());
    return module->contents ? module : NULL;
}
