#include "tuner/worker/cpu/llvm_openmp.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>

#include "tuner/worker/pool.h"

#define REGISTRATION "/__KMP_REGISTERED_LIB"

/* The runtime takes its cores from the caller's when it starts. */
bool llvm_openmp_prepare(void *module, int threads)
{
    void (*set_spin_ms)(int), (*set_threads)(int);
    if (!(*(void **)&set_spin_ms = dlsym(module, "kmp_set_blocktime")) ||
        !(*(void **)&set_threads = dlsym(module, "omp_set_num_threads")))
        return false;
    pool_pin_caller(false);
    set_spin_ms(1);
    set_threads(threads);
    pool_pin_caller(true);
    return true;
}

/* This takes the place of the C library's function. The runtime aborts unless it can register
 * itself in /dev/shm, which a confined worker may not touch, so it is given private memory. */
__attribute__((visibility("default"))) int shm_open(const char *name, int oflag, mode_t mode)
{
    int (*usual)(const char *, int, mode_t);
    *(void **)&usual = dlsym(RTLD_NEXT, "shm_open");
    if (usual && strncmp(name, REGISTRATION, strlen(REGISTRATION)) != 0)
        return usual(name, oflag, mode);
    if (oflag & O_CREAT)
        return memfd_create("openmp", MFD_CLOEXEC);
    errno = ENOENT;
    return -1;
}
