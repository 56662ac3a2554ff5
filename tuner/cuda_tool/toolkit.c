#include "tuner/cuda_tool/toolkit.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tuner/base/file.h"
#include "tuner/base/process.h"
#include "tuner/base/text.h"
#include "tuner/cuda_tool/nvrtc.h"

enum { NEWEST_MAJOR = 13, OLDEST_MAJOR = 12, MAX_VERSION_BYTES = 1 << 16 };

static const char *const library_folders[] = {"lib64", "lib"};

/* The folders under site-packages/nvidia, for each release from the oldest. NVRTC is in the first.
 */
static const char *const wheel_homes[][MAX_TOOLKIT_HOMES] = {
    {"cuda_nvrtc", "cuda_runtime", "cublas", "cuda_nvcc", "cuda_cccl"},
    {"cu13"},
};

static const char *toolkit_home(void)
{
    const char *home = getenv("CUDA_HOME");
    if (!home || !*home)
        home = getenv("CUDA_PATH");
    return home && *home ? home : "/usr/local/cuda";
}

static bool has_file(const char *folder, const char *name)
{
    char path[PATH_MAX];
    return text_format(path, sizeof path, "%s/%s", folder, name) && access(path, R_OK) == 0;
}

/* Finds the first site-packages with a wheel's folder of this name. python3 is asked for its
 * folders once, and only if no toolkit has what is needed. The folder that it runs in is not one of
 * them, and nothing is imported. */
static bool find_wheel(char *python_path, const char *name, char home[PATH_MAX])
{
    const char *argv[] = {"python3", "-c", "import sys; print(*filter(None, sys.path), sep='\\n')",
                          NULL};
    if (!*python_path && !process_capture(argv, python_path, PYTHON_PATH_BYTES, &(struct error){0}))
        text_copy(python_path, PYTHON_PATH_BYTES, "\n");
    for (char *rest = strdupa(python_path), *line; (line = strsep(&rest, "\n"));)
        if (*line == '/' && text_format(home, PATH_MAX, "%s/nvidia/%s", line, name) &&
            has_file(home, "."))
            return true;
    return false;
}

static bool open_nvrtc_in(struct nvrtc *nvrtc, const char *home, const char *file)
{
    char path[PATH_MAX];
    struct error ignored;
    for (size_t i = 0; i < LENGTH(library_folders); i++)
        if (text_format(path, sizeof path, "%s/%s/%s", home, library_folders[i], file) &&
            nvrtc_open(nvrtc, path, &ignored))
            return true;
    return false;
}

/* The loader's path comes first, as it does for the driver and for cuBLAS. */
static bool open_nvrtc(struct nvrtc *nvrtc, int major, char *python_path)
{
    char file[32], wheel[PATH_MAX];
    struct error ignored;
    text_format(file, sizeof file, "libnvrtc.so.%d", major);
    return nvrtc_open(nvrtc, file, &ignored) || open_nvrtc_in(nvrtc, toolkit_home(), file) ||
           (find_wheel(python_path, wheel_homes[major - OLDEST_MAJOR][0], wheel) &&
            open_nvrtc_in(nvrtc, wheel, file));
}

static bool has_header(const struct toolkit *toolkit, const char *name)
{
    for (size_t i = 0; i < toolkit->home_count; i++)
        if (has_file(toolkit->homes[i].headers, name))
            return true;
    return false;
}

static void add_home(struct toolkit *toolkit, const char *folder)
{
    char home[PATH_MAX];
    struct toolkit_home *added = &toolkit->homes[toolkit->home_count];
    if (toolkit->home_count == MAX_TOOLKIT_HOMES || !realpath(folder, home) ||
        strlen(home) + 16 > TOOLKIT_PATH_SIZE)
        return;
    text_format(added->headers, sizeof added->headers, "%s/include", home);
    text_format(added->libraries, sizeof added->libraries, "%s/%s", home,
                library_folders[has_file(home, library_folders[0]) ? 0 : 1]);
    const struct toolkit_home *same = toolkit->homes;
    while (strcmp(same->headers, added->headers) != 0)
        same++;
    toolkit->home_count += same == added;
}

/* A toolkit comes first, unless NVRTC is itself among wheels. Wheels make up for what a toolkit
 * lacks. Without any headers, sources that include none still compile. */
static void find_homes(struct toolkit *toolkit, const char *above_nvrtc, int major,
                       char *python_path)
{
    const char *const homes[] = {above_nvrtc, toolkit_home(), "/usr"}; /* Debian's is /usr */
    const char *const *names = wheel_homes[major - OLDEST_MAJOR];
    char wheel[PATH_MAX];
    for (size_t i = 0; i < MAX_TOOLKIT_HOMES && names[i]; i++)
        if (text_format(wheel, sizeof wheel, "%s/../%s", above_nvrtc, names[i]))
            add_home(toolkit, wheel);
    for (size_t i = 0; i < LENGTH(homes) && !has_header(toolkit, "cuda_fp16.h"); i++)
        if (has_file(homes[i], "include/cuda_fp16.h"))
            add_home(toolkit, homes[i]);
    if (has_header(toolkit, "cublas_v2.h"))
        return;
    for (size_t i = 0; i < MAX_TOOLKIT_HOMES && names[i]; i++)
        if (find_wheel(python_path, names[i], wheel))
            add_home(toolkit, wheel);
}

/* nvcc prints a line that ends like "release 13.0, V13.0.88". */
static bool take_nvcc(struct toolkit *toolkit, const char *path, int newest_major)
{
    char real[PATH_MAX], output[1024];
    const char *argv[] = {real, "--version", NULL}, *version = NULL;
    if (!realpath(path, real) || access(real, X_OK) != 0 ||
        !process_capture(argv, output, sizeof output, &(struct error){0}) ||
        !(version = strstr(output, ", V")))
        return false;
    version += strlen(", V");
    long major = strtol(version, NULL, 10);
    return major >= OLDEST_MAJOR && major <= newest_major && strlen(real) < sizeof toolkit->nvcc &&
           text_format(toolkit->nvcc_version, sizeof toolkit->nvcc_version, "%.*s",
                       (int)strcspn(version, "\n"), version) &&
           text_copy(toolkit->nvcc, sizeof toolkit->nvcc, real);
}

/* Unless one is named, it is that of the headers and libraries, so that all three agree. */
static void find_nvcc(struct toolkit *toolkit, int newest_major)
{
    const char *named = getenv("CUDA_NVCC_EXECUTABLE");
    char path[PATH_MAX];
    if (named && *named) {
        take_nvcc(toolkit, named, newest_major);
        return;
    }
    for (size_t i = 0; i < toolkit->home_count; i++)
        if (path_beside(path, toolkit->homes[i].headers, "bin/nvcc", &(struct error){0}) &&
            take_nvcc(toolkit, path, newest_major))
            return;
}

static bool take_cutlass(struct toolkit *toolkit, const char *home)
{
    static const char *const parts[] = {"#define CUTLASS_MAJOR ", "#define CUTLASS_MINOR ",
                                        "#define CUTLASS_PATCH "};
    char path[PATH_MAX], real[PATH_MAX], *text = NULL;
    bool found = home && *home && text_format(path, sizeof path, "%s/include", home) &&
                 realpath(path, real) && strlen(real) < sizeof toolkit->cutlass &&
                 text_format(path, sizeof path, "%s/cutlass/version.h", real) &&
                 (text = file_read(path, MAX_VERSION_BYTES, NULL, &(struct error){0}));
    for (size_t i = 0; found && i < LENGTH(parts); i++) {
        const char *line = strstr(text, parts[i]);
        text_append(toolkit->cutlass_version, sizeof toolkit->cutlass_version, "%s%ld",
                    i ? "." : "", line ? strtol(line + strlen(parts[i]), NULL, 10) : 0);
    }
    free(text);
    return found && text_copy(toolkit->cutlass, sizeof toolkit->cutlass, real);
}

/* A folder that is named is the only one that is tried. */
static void find_cutlass(struct toolkit *toolkit)
{
    const char *named = getenv("CUTLASS_PATH");
    const char *const homes[] = {named, getenv("CONDA_PREFIX"), toolkit_home(), "/usr/local",
                                 "/usr"};
    for (size_t i = 0; i < (named && *named ? 1 : LENGTH(homes)); i++)
        if (take_cutlass(toolkit, homes[i]))
            return;
}

static bool describe(struct toolkit *toolkit, const struct nvrtc *nvrtc, int major,
                     char *python_path, struct error *error)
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
    find_homes(toolkit, parent, major, python_path);
    find_nvcc(toolkit, major);
    find_cutlass(toolkit);
    return true;
}

bool toolkit_find(struct toolkit *toolkit, int driver_version, int compute_capability,
                  char *python_path, struct error *error)
{
    int newest = MIN(driver_version / 1000, NEWEST_MAJOR);
    error_set(error, ERROR_UNAVAILABLE, NULL,
              "there is no NVRTC that this driver can use (libnvrtc.so.12%s) on the loader's path, "
              "in %s or in python3's packages: install the CUDA toolkit and set CUDA_HOME, or pip "
              "install nvidia-cuda-nvrtc-cu12 nvidia-cuda-runtime-cu12 nvidia-cublas-cu12",
              newest > OLDEST_MAJOR ? " or .13" : "; CUDA 13 needs driver 580", toolkit_home());
    for (int major = newest; major >= OLDEST_MAJOR; major--) {
        struct nvrtc nvrtc;
        if (!open_nvrtc(&nvrtc, major, python_path))
            continue;
        if (nvrtc_has_target(&nvrtc, compute_capability))
            return describe(toolkit, &nvrtc, major, python_path, error);
        error_set(error, ERROR_UNAVAILABLE, NULL,
                  "NVRTC %d.%d does not compile for sm_%d: install a CUDA toolkit that does, and "
                  "set CUDA_HOME",
                  nvrtc.major, nvrtc.minor, compute_capability);
    }
    return false;
}
