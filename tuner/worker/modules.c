#include "tuner/worker/modules.h"

#include <dlfcn.h>

static bool reopen(struct open_module *module, const struct invocation *invocation,
                   struct error *error)
{
    if (module->handle)
        dlclose(module->handle);
    /* Symbols are local, or one BLAS would bind to another's. A library is never unloaded, as its
     * threads may still run. */
    module->handle = dlopen(invocation->module,
                            RTLD_NOW | RTLD_LOCAL | (invocation->library ? RTLD_NODELETE : 0));
    module->entry = module->handle ? dlsym(module->handle, KERNEL_MODULE_SYMBOL) : NULL;
    module->uses_openmp = module->entry && dlsym(module->handle, "omp_get_max_threads");
    text_copy(module->path, sizeof module->path, module->entry ? invocation->module : "");
    return module->entry || fail(error, ERROR_SYSTEM, NULL, "cannot load it: %s", dlerror());
}

const struct open_module *modules_get(struct modules *modules, const struct invocation *invocation,
                                      struct error *error)
{
    struct open_module *found = NULL, *oldest = modules->open;
    for (struct open_module *each = modules->open; each < modules->open + MAX_OPEN_MODULES;
         each++) {
        if (strcmp(each->path, invocation->module) == 0)
            found = each;
        if (each->last_use < oldest->last_use)
            oldest = each;
    }
    if (!found && !reopen(found = oldest, invocation, error))
        return NULL;
    found->last_use = ++modules->uses;
    return found;
}
