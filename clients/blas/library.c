#include "clients/blas/library.h"

#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>
#ifdef __x86_64__
#include <sys/platform/x86.h>
#endif

#include "clients/blas/recorder.h"

enum { OPENBLAS_PTHREADS = 1, OPENBLAS_OPENMP = 2, LOADER_FAILURE = 127 };

/* By this, copies of this library in one process know each other, and never call each other. */
__attribute__((visibility("default"))) const char libhone_blas_version[] = HONE_VERSION;

static struct library *_Atomic libraries;

/* ISO C has no conversion from dlsym's result to a function. */
#define LOOK_UP(pointer, address) (*(void **)&(pointer) = (address))

_Noreturn static void give_up(const char *cause, const char *name)
{
    dprintf(STDERR_FILENO, "%s: %s: %s\n", program_invocation_name, cause, name);
    _exit(LOADER_FAILURE);
}

static void *allocate(size_t bytes)
{
    void *memory = calloc(1, bytes);
    if (!memory)
        give_up("libhone_blas.so", "out of memory");
    return memory;
}

/* FNV-1a. */
static uint64_t mix(uint64_t hash, uint64_t value)
{
    return (hash ^ value) * 0x100000001b3;
}

static uint64_t mix_text(uint64_t hash, const char *text)
{
    while (*text)
        hash = mix(hash, (unsigned char)*text++);
    return mix(hash, 0);
}

/* The C library's copy of cpuid is read, as the instruction is slow in a virtual machine. */
static uint64_t cpu_id(void)
{
#ifdef __x86_64__
#define HAS(feature) CPU_FEATURE_ACTIVE(feature)
    const unsigned facts[] = {__x86_get_cpuid_feature_leaf(CPUID_INDEX_1)->cpuid_array[0] >>
                                  4, /* family and model */
                              HAS(SSE4_2),
                              HAS(AVX),
                              HAS(AVX2),
                              HAS(FMA),
                              HAS(FMA4),
                              HAS(F16C),
                              HAS(BMI1),
                              HAS(BMI2),
                              HAS(MOVBE),
                              HAS(LZCNT),
                              HAS(GFNI),
                              HAS(AVX_VNNI),
                              HAS(AVX512F),
                              HAS(AVX512VL),
                              HAS(AVX512BW),
                              HAS(AVX512DQ),
                              HAS(AVX512CD),
                              HAS(AVX512_VBMI),
                              HAS(AVX512_VBMI2),
                              HAS(AVX512_VNNI),
                              HAS(AVX512_BF16),
                              HAS(AVX512_FP16)};
#else
    const unsigned long facts[] = {getauxval(AT_HWCAP), getauxval(AT_HWCAP2)};
#endif
    uint64_t id = 0xcbf29ce484222325;
    for (size_t i = 0; i < sizeof facts / sizeof *facts; i++)
        id = mix(id, facts[i]);
    return id;
}

static void *own_symbol(const struct library *library, const char *name)
{
    char whole[96];
    snprintf(whole, sizeof whole, "%s%s%s", library->prefix, name, library->suffix);
    return dlsym(library->handle, whole);
}

/* The folder is left out, so that a copy of the library on another node has the same id. OpenBLAS's
 * configuration names the kernels that it has chosen. */
static uint64_t identify(const struct library *library)
{
    struct stat status = {0};
    const char *(*get_config)(void);
    stat(library->path, &status);
    uint64_t id = mix(cpu_id(), (uint64_t)status.st_size);
    id = mix_text(mix_text(id, library->prefix), library->suffix);
    if (LOOK_UP(get_config, own_symbol(library, "openblas_get_config")))
        id = mix_text(id, get_config());
    return mix_text(id, basename(library->path)) | RECORD_PASSED_ON;
}

/* Some libraries take 64-bit integers under the usual names. The length given here is 2 to one that
 * reads 32 bits, and negative to one that reads 64, which then looks at nothing. */
static bool has_long_integers(const struct library *library)
{
    const int64_t length = INT64_MIN + 2, step = 1;
    const float values[] = {1, 2};
    int (*in_fortran)(const int64_t *, const float *, const int64_t *);
    int (*in_c)(int64_t, const float *, int64_t);
    if (*library->suffix)
        return true;
    if (LOOK_UP(in_fortran, own_symbol(library, "isamax_")))
        return in_fortran(&length, values, &step) == 0;
    return LOOK_UP(in_c, own_symbol(library, "cblas_isamax")) && in_c(length, values, step) <= 0;
}

static int number_in(const char *variable, int fallback)
{
    const char *text = getenv(variable);
    long number = text ? strtol(text, NULL, 10) : 0;
    return number > 0 && number <= INT_MAX ? (int)number : fallback;
}

static struct openmp find_openmp(void *handle)
{
    struct openmp openmp = {0};
    if (LOOK_UP(openmp.parallel, dlsym(handle, "GOMP_parallel")) &&
        LOOK_UP(openmp.in_parallel, dlsym(handle, "omp_in_parallel")) &&
        LOOK_UP(openmp.get_max_threads, dlsym(handle, "omp_get_max_threads")) &&
        LOOK_UP(openmp.get_thread_num, dlsym(handle, "omp_get_thread_num")) &&
        LOOK_UP(openmp.get_thread_limit, dlsym(handle, "omp_get_thread_limit")) &&
        LOOK_UP(openmp.get_dynamic, dlsym(handle, "omp_get_dynamic")) &&
        LOOK_UP(openmp.get_max_active_levels, dlsym(handle, "omp_get_max_active_levels"))) {
        LOOK_UP(openmp.pause_resource_all, dlsym(handle, "omp_pause_resource_all"));
        return openmp;
    }
    /* The program may have parallel regions of its own. */
    openmp = (struct openmp){0};
    LOOK_UP(openmp.in_parallel, dlsym(RTLD_DEFAULT, "omp_in_parallel"));
    return openmp;
}

static void find_threads(struct library *library)
{
    int (*get_parallel)(void);
    library->openmp = find_openmp(library->handle);
    library->fixed_threads = number_in("BLIS_NUM_THREADS", number_in("OMP_NUM_THREADS", 1));
    library->thread_cap = INT_MAX;
    if (!LOOK_UP(get_parallel, own_symbol(library, "openblas_get_parallel"))) {
        if (!LOOK_UP(library->get_threads, dlsym(library->handle, "MKL_Get_Max_Threads")))
            LOOK_UP(library->get_threads, dlsym(library->handle, "flexiblas_get_num_threads"));
        return;
    }
    LOOK_UP(library->get_threads, own_symbol(library, "openblas_get_num_threads"));
    library->follows_openmp = get_parallel() == OPENBLAS_OPENMP && library->openmp.parallel;
    if (library->follows_openmp)
        library->thread_cap = number_in("OPENBLAS_NUM_THREADS", INT_MAX);
    else
        library->openmp.parallel = NULL;
    if (get_parallel() == OPENBLAS_PTHREADS)
        LOOK_UP(library->run_on_pool, dlsym(library->handle, "gotoblas_pthread"));
}

int library_team_limit(const struct library *library, int threads)
{
    const struct openmp *openmp = &library->openmp;
    if (openmp->in_parallel && openmp->in_parallel())
        return 1;
    if (library->run_on_pool)
        return threads;
    if (!openmp->parallel || openmp->get_dynamic() || openmp->get_max_active_levels() < 1)
        return 1;
    return MIN(MIN(threads, library->thread_cap), openmp->get_thread_limit());
}

/* The handle is never closed, so the library stays loaded. */
static const struct library *library_holding(void *function, const struct symbol *symbol)
{
    Dl_info found = {.dli_fname = ""};
    dladdr(function, &found);
    void *handle = dlopen(found.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
    for (const struct library *known = libraries; known; known = known->next)
        if (known->handle == handle && strcmp(known->prefix, symbol->prefix) == 0 &&
            strcmp(known->suffix, symbol->suffix) == 0)
            return known;
    struct library *library = allocate(sizeof *library);
    const char *path = realpath(found.dli_fname, NULL);
    *library = (struct library){.handle = handle,
                                .path = path ? path : found.dli_fname,
                                .prefix = symbol->prefix,
                                .suffix = symbol->suffix};
    library->has_long_integers = has_long_integers(library);
    find_threads(library);
    library->id = identify(library);
    recorder_add_library(library);
    while (!atomic_compare_exchange_weak(&libraries, &library->next, library))
        continue;
    return library;
}

/* Looks in a loaded file and in those that it needs. */
static void *find_from(const char *file, const char *name)
{
    void *handle = *file ? dlopen(file, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    void *function = handle ? dlsym(handle, name) : NULL;
    if (handle)
        dlclose(handle);
    return function;
}

static bool is_real(void *function)
{
    Dl_info found;
    return function && dladdr(function, &found) &&
           !find_from(found.dli_fname, "libhone_blas_version");
}

/* A loaded file: the one that holds `address`, or if that is 0 the one after `skipped` others. */
struct loaded_file {
    uintptr_t address, start, size;
    size_t skipped;
    char path[PATH_MAX];
};

static int match_file(struct dl_phdr_info *info, size_t size, void *context)
{
    (void)size;
    struct loaded_file *file = context;
    bool is_match = !file->address && file->skipped-- == 0;
    for (size_t i = 0; file->address && !is_match && i < info->dlpi_phnum; i++) {
        file->start = info->dlpi_addr + info->dlpi_phdr[i].p_vaddr;
        file->size = info->dlpi_phdr[i].p_memsz;
        is_match = info->dlpi_phdr[i].p_type == PT_LOAD && file->address - file->start < file->size;
    }
    if (is_match)
        snprintf(file->path, sizeof file->path, "%s", info->dlpi_name);
    return is_match;
}

/* Python loads each extension's libraries apart from the others, so that two callers may mean
 * different libraries by one name. A caller that needs none, such as libffi, gets the first. */
static void *find_for_caller(const char *name, const void *caller, struct binding *binding)
{
    struct loaded_file *file = allocate(sizeof *file);
    file->address = (uintptr_t)caller;
    bool is_in_file = dl_iterate_phdr(match_file, file);
    binding->start = is_in_file ? file->start : (uintptr_t)caller;
    binding->size = is_in_file ? file->size : 1;
    void *function = find_from(file->path, name);
    for (size_t i = 0; !is_real(function); i++) {
        *file = (struct loaded_file){.skipped = i};
        if (!dl_iterate_phdr(match_file, file))
            give_up("symbol lookup error: undefined symbol", name);
        function = find_from(file->path, name);
    }
    free(file);
    return function;
}

const struct binding *symbol_resolve(struct symbol *symbol, const void *caller)
{
    int saved_errno = errno;
    struct binding *binding = allocate(sizeof *binding);
    void *function = dlsym(RTLD_NEXT, symbol->name);
    if (is_real(function))
        binding->size = UINTPTR_MAX;
    else
        function = find_for_caller(symbol->name, caller, binding);
    LOOK_UP(binding->function, function);
    binding->library = library_holding(function, symbol);
    /* It goes last, so that callers which are already bound stay with their library. */
    struct binding *_Atomic *end = &symbol->bindings;
    for (struct binding *there = NULL; !atomic_compare_exchange_strong(end, &there, binding);
         there = NULL)
        end = &there->next;
    dlerror(); /* The program must not find our failed look-ups there. */
    errno = saved_errno;
    return binding;
}
