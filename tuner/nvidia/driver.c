#include "tuner/nvidia/driver.h"

#include <dlfcn.h>
#include <link.h>

#include "tuner/base/text.h"

enum { OLDEST_VERSION = 12000 };

#define SYMBOL_OWNER struct driver
static const struct symbol required[] = {DRIVER_FUNCTIONS(SYMBOL_ROW)};
static const struct symbol optional[] = {DRIVER_OPTIONAL_FUNCTIONS(SYMBOL_ROW)};

bool driver_open(struct driver *driver, struct error *error)
{
    *driver = (struct driver){0};
    void *library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
    struct link_map *loaded = NULL;
    if (!library || dlinfo(library, RTLD_DI_LINKMAP, &loaded) != 0)
        return fail(error, ERROR_UNAVAILABLE, NULL,
                    "the NVIDIA driver is not installed, or not on the loader's path (%s)",
                    dlerror());
    driver->path = loaded->l_name;
    const char *missing = symbols_resolve(library, required, LENGTH(required), driver);
    symbols_resolve(library, optional, LENGTH(optional), driver);
    if (driver->get_version && driver->get_version(&driver->version) == 0 &&
        driver->version < OLDEST_VERSION)
        return fail(error, ERROR_UNAVAILABLE, NULL,
                    "the NVIDIA driver is for CUDA %d.%d: install version 525 or later",
                    driver->version / 1000, driver->version % 1000 / 10);
    if (missing)
        return fail(error, ERROR_UNAVAILABLE, NULL,
                    "the NVIDIA driver has no %s: install version 525 or later", missing);
    cuda_result result = driver->init(0);
    if (result == DRIVER_ERROR_STUB_LIBRARY)
        return fail(error, ERROR_UNAVAILABLE, NULL,
                    "libcuda.so.1 is the toolkit's stub, not a driver: take its folder out of "
                    "LD_LIBRARY_PATH");
    if (result == DRIVER_ERROR_NO_DEVICE)
        return fail(error, ERROR_UNAVAILABLE, NULL,
                    "the NVIDIA driver finds no GPU: check nvidia-smi and CUDA_VISIBLE_DEVICES");
    return driver_ok(driver, result, "the NVIDIA driver does not start", error);
}

bool driver_ok(const struct driver *driver, cuda_result result, const char *what,
               struct error *error)
{
    if (result == 0)
        return true;
    const char *name = NULL, *text = NULL; /* They stay NULL for an unknown code. */
    driver->error_name(result, &name);
    driver->error_text(result, &text);
    return fail(error, ERROR_SYSTEM, NULL, "%s: %s (%s, %u)", what, text ? text : "no description",
                name ? name : "CUDA error", result);
}
