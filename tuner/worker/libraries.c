#include "tuner/worker/libraries.h"

#include <dlfcn.h>
#include <link.h>
#include <stdio.h>

#include "tuner/base/text.h"

/* The function of that name in the module or its libraries, or NULL. Its parameters follow. */
#define FUNCTION(module, result, name, ...) ((result(*)(__VA_ARGS__))dlsym(module, #name))

static void describe_openblas(void *module)
{
    static const char *const threadings[] = {"no threads", "pthreads", "OpenMP"};
    char *(*config)(void) = FUNCTION(module, char *, openblas_get_config, void);
    char *(*core)(void) = FUNCTION(module, char *, openblas_get_corename, void);
    int (*parallel)(void) = FUNCTION(module, int, openblas_get_parallel, void);
    if (config && core && parallel)
        printf(REPORT_ACCOUNT "%s, %s kernels, %s\n", config(), core(),
               threadings[(unsigned)parallel() % LENGTH(threadings)]);
}

static bool blis_has(void *module, const char *feature)
{
    int (*has)(void) = (int (*)(void))dlsym(module, feature);
    return has && has();
}

static void describe_blis(void *module)
{
    char *(*version)(void) = FUNCTION(module, char *, bli_info_get_version_str, void);
    void (*start)(void) = FUNCTION(module, void, bli_init, void);
    int (*arch)(void) = FUNCTION(module, int, bli_arch_query_id, void);
    char *(*arch_name)(int) = FUNCTION(module, char *, bli_arch_string, int);
    if (!version || !start || !arch || !arch_name)
        return;
    start();
    printf(REPORT_ACCOUNT "BLIS %s, %s kernels, %s\n", version(), arch_name(arch()),
           blis_has(module, "bli_info_get_enable_openmp")     ? "OpenMP"
           : blis_has(module, "bli_info_get_enable_pthreads") ? "pthreads"
                                                              : "no threads");
}

/* Its kernels and its threading are libraries of their own, which it loads when it is called. */
static void describe_mkl(void *module)
{
    void (*version)(char *, int) = FUNCTION(module, void, MKL_Get_Version_String, char *, int);
    char text[256] = "";
    if (!version)
        return;
    version(text, sizeof text - 1);
    printf(REPORT_ACCOUNT "%s\n", text_trim(text));
}

static void describe_cublas(void *module)
{
    int (*property)(int, int *) = FUNCTION(module, int, cublasLtGetProperty, int, int *);
    int major = 0, minor = 0, patch = 0;
    if (property && !property(0, &major) && !property(1, &minor) && !property(2, &patch))
        printf(REPORT_ACCOUNT "cuBLAS %d.%d.%d\n", major, minor, patch);
}

void libraries_report(const char *module_path)
{
    struct link_map *loaded = NULL;
    void *module = dlopen(module_path, RTLD_NOW | RTLD_LOCAL);
    if (!module || dlinfo(module, RTLD_DI_LINKMAP, &loaded) != 0)
        return;
    putchar('\n'); /* A library may have printed part of a line. */
    describe_openblas(module);
    describe_blis(module);
    describe_mkl(module);
    describe_cublas(module);
    while ((loaded = loaded->l_next)) /* The loader's list is in the order of loading. */
        printf(REPORT_LOADED "%s\n", loaded->l_name);
    fflush(stdout);
}

void libraries_set_threads(void *module, int threads)
{
    void (*openblas)(int) = FUNCTION(module, void, openblas_set_num_threads, int);
    void (*blis)(long) = FUNCTION(module, void, bli_thread_set_num_threads, long);
    void (*mkl)(int) = FUNCTION(module, void, MKL_Set_Num_Threads, int);
    if (openblas)
        openblas(threads);
    if (blis)
        blis(threads);
    if (mkl)
        mkl(threads);
}

bool libraries_check_threads(void *module, int least, int most, struct error *error)
{
    static const struct {
        const char *library, *count;
        const char *has_threads; /* for one that gives back any count that it was set to */
    } counts[] = {{"OpenBLAS", "openblas_get_num_threads", NULL},
                  {"BLIS", "bli_thread_get_num_threads", "bli_info_get_enable_threading"},
                  {"MKL", "MKL_Get_Max_Threads", NULL}};
    for (size_t i = 0; i < LENGTH(counts); i++) {
        int (*count)(void) = (int (*)(void))dlsym(module, counts[i].count);
        if (!count)
            continue;
        int threads =
            !counts[i].has_threads || blis_has(module, counts[i].has_threads) ? count() : 1;
        if (threads < least || threads > most)
            return fail(
                error, ERROR_INVALID, NULL,
                "%s did not take its thread count: it runs %d, not %d, so its time would not "
                "be a fair one. Install a build of it that has threads, and set no other count",
                counts[i].library, threads, most);
    }
    return true;
}
