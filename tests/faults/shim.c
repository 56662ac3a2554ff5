/* Preloaded into honed, this fails the n-th allocation or the n-th write. The test arms it through
 * the file named by HONE_FAULT_PLAN, which both have mapped. Compilers and workers are spared. */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

/* As in plan.py. */
struct plan {
    atomic_int error;       /* ENOMEM for allocations, another for writes, 0 for neither */
    atomic_int first, last; /* of the calls that fail, counted from 1 */
    atomic_int calls;
};

/* The C library's functions take no context. */
static struct plan *plan;
static _Thread_local bool is_spared __attribute__((tls_model("initial-exec")));

static void spare(void)
{
    is_spared = true;
}

__attribute__((constructor)) static void map_plan(void)
{
    const char *path = getenv("HONE_FAULT_PLAN");
    int fd = path ? open(path, O_RDWR) : -1;
    struct plan *mapped = mmap(NULL, sizeof *plan, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (mapped == MAP_FAILED)
        abort();
    close(fd);
    unsetenv("LD_PRELOAD");
    pthread_atfork(NULL, NULL, spare);
    plan = mapped;
}

/* Counts a call, and sets errno if it is to fail. */
static bool fails(bool is_allocation)
{
    int error = plan && !is_spared ? plan->error : 0;
    if (!error || (error == ENOMEM) != is_allocation)
        return false;
    int call = ++plan->calls;
    if (call < plan->first || call > plan->last)
        return false;
    errno = error;
    return true;
}

static bool is_on_disk(int fd)
{
    struct stat status;
    return fstat(fd, &status) == 0 && status.st_nlink > 0 &&
           (S_ISREG(status.st_mode) || S_ISDIR(status.st_mode));
}

#define NEXT(name)                                                                                 \
    ({                                                                                             \
        static __typeof__(name) *_Atomic next;                                                     \
        if (!next)                                                                                 \
            next = (__typeof__(name) *)dlsym(RTLD_NEXT, #name);                                    \
        atomic_load(&next);                                                                        \
    })

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the C library's are reserved */

void *malloc(size_t size)
{
    return fails(true) ? NULL : NEXT(malloc)(size);
}

void *calloc(size_t count, size_t size)
{
    return fails(true) ? NULL : NEXT(calloc)(count, size);
}

void *realloc(void *memory, size_t size)
{
    return fails(true) ? NULL : NEXT(realloc)(memory, size);
}

void *aligned_alloc(size_t alignment, size_t size)
{
    return fails(true) ? NULL : NEXT(aligned_alloc)(alignment, size);
}

/* AddressSanitizer calls this as a thread starts, and aborts if it fails. */
int pthread_getattr_np(pthread_t thread, pthread_attr_t *attributes)
{
    is_spared = true;
    int result = NEXT(pthread_getattr_np)(thread, attributes);
    is_spared = false;
    return result;
}

ssize_t write(int fd, const void *data, size_t size)
{
    return is_on_disk(fd) && fails(false) ? -1 : NEXT(write)(fd, data, size);
}

ssize_t pwrite64(int fd, const void *data, size_t size, off64_t offset)
{
    return is_on_disk(fd) && fails(false) ? -1 : NEXT(pwrite64)(fd, data, size, offset);
}

int fsync(int fd)
{
    return fails(false) ? -1 : NEXT(fsync)(fd);
}

int fdatasync(int fd)
{
    return fails(false) ? -1 : NEXT(fdatasync)(fd);
}

int rename(const char *from, const char *to)
{
    return fails(false) ? -1 : NEXT(rename)(from, to);
}

int renameat2(int from_fd, const char *from, int to_fd, const char *to, unsigned flags)
{
    return fails(false) ? -1 : NEXT(renameat2)(from_fd, from, to_fd, to, flags);
}

int mkdir(const char *path, mode_t mode)
{
    return access(path, F_OK) != 0 && fails(false) ? -1 : NEXT(mkdir)(path, mode);
}

char *mkdtemp(char *pattern)
{
    return fails(false) ? NULL : NEXT(mkdtemp)(pattern);
}

/* A stream's writes stay inside the C library. So on a full disk the file is made, and its stream
 * is turned to /dev/full. */
FILE *fopen(const char *path, const char *mode)
{
    if (*mode == 'r' || !fails(false))
        return NEXT(fopen)(path, mode);
    FILE *file = errno == ENOSPC ? NEXT(fopen)(path, mode) : NULL;
    return file ? freopen("/dev/full", "we", file) : NULL;
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
