/* Finding NVRTC, and the headers and libraries that go with it. */
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tuner/base/file.h"
#include "tuner/base/text.h"
#include "tuner/cuda/nvrtc.h"
#include "tuner/cuda/survey.h"

enum { NEWEST_MAJOR = 13, OLDEST_MAJOR = 12 };

static const char *const library_folders[] = {"lib64", "lib"};

static const char *toolkit_home(void)
{
    const char *home = getenv("CUDA_HOME");
    if (!home || !*home)
        home = getenv("CUDA_PATH");
    return home && *home ? home : "/usr/local/cuda";
}

/* The loader's path comes first, as it does for the driver and for cuBLAS. */
static bool open_nvrtc(struct nvrtc *nvrtc, int major)
{
    char name[PATH_MAX];
    struct error ignored;
    text_format(name, sizeof name, "libnvrtc.so.%d", major);
    bool opened = nvrtc_open(nvrtc, name, &ignored);
    for (size_t i = 0; !opened && i < LENGTH(library_folders); i++) {
        text_format(name, sizeof name, "%s/%s/libnvrtc.so.%d", toolkit_home(), library_folders[i],
                    major);
        opened = nvrtc_open(nvrtc, name, &ignored);
    }
    return opened;
}

static bool take_home(struct toolkit *toolkit, const char *candidate)
{
    char home[PATH_MAX], path[PATH_MAX];
    if (!realpath(candidate, home) || strlen(home) + 16 > TOOLKIT_PATH_SIZE ||
        !text_format(path, sizeof path, "%s/include/cuda_fp16.h", home) || access(path, R_OK) != 0)
        return false;
    text_format(toolkit->headers, sizeof toolkit->headers, "%s/include", home);
    for (size_t i = 0; i < LENGTH(library_folders); i++) {
        text_format(toolkit->libraries, sizeof toolkit->libraries, "%s/%s", home,
                    library_folders[i]);
        if (access(toolkit->libraries, R_OK) == 0)
            break;
    }
    return true;
}

static bool describe(struct toolkit *toolkit, const struct nvrtc *nvrtc, struct error *error)
{
    struct stat status;
    char parent[PATH_MAX];
    if (stat(nvrtc->path, &status) != 0)
        return fail_errno(error, "cannot examine %s", nvrtc->path);
    if (!text_copy(toolkit->nvrtc, sizeof toolkit->nvrtc, nvrtc->path))
        return fail(error, ERROR_LIMIT, NULL, "the path of NVRTC is too long");
    toolkit->nvrtc_release = 100 * nvrtc->major + nvrtc->minor;
    /* The size tells apart the updates of a release, which NVRTC does not number. */
    text_format(toolkit->nvrtc_version, sizeof toolkit->nvrtc_version, "NVRTC %d.%d (%lld bytes)",
                nvrtc->major, nvrtc->minor, (long long)status.st_size);
    if (!path_beside(parent, nvrtc->path, "..", error))
        return false;
    /* Without headers, sources that include none still compile. Debian keeps them in /usr. */
    const char *const homes[] = {parent, toolkit_home(), "/usr"};
    for (size_t i = 0; i < LENGTH(homes) && !take_home(toolkit, homes[i]); i++)
        continue;
    return true;
}

bool toolkit_find(struct toolkit *toolkit, int driver_version, int compute_capability,
                  struct error *error)
{
    int newest = MIN(driver_version / 1000, NEWEST_MAJOR);
    error_set(error, ERROR_UNAVAILABLE, NULL,
              "there is no NVRTC that this driver can use (libnvrtc.so.12%s) on the loader's path "
              "or in %s: install the CUDA toolkit, or set CUDA_HOME",
              newest > OLDEST_MAJOR ? " or .13" : "; CUDA 13 needs driver 580", toolkit_home());
    for (int major = newest; major >= OLDEST_MAJOR; major--) {
        struct nvrtc nvrtc;
        if (!open_nvrtc(&nvrtc, major))
            continue;
        if (nvrtc_has_target(&nvrtc, compute_capability))
            return describe(toolkit, &nvrtc, error);
        error_set(error, ERROR_UNAVAILABLE, NULL,
                  "NVRTC %d.%d does not compile for sm_%d: install a CUDA toolkit that does, and "
                  "set CUDA_HOME",
                  nvrtc.major, nvrtc.minor, compute_capability);
    }
    return false;
}
