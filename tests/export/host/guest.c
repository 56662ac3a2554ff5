/* A host program for an exported y = x / 3, whose kernel takes the calls that it can have its
 * threads for. Its arguments are a scenario's name and the library. It exits 0 if all is well. */
#include <dlfcn.h>
#include <fenv.h>
#include <malloc.h>
#include <omp.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { N = 64, PATIENCE_S = 60 };

#define REQUIRE(condition)                                                                         \
    ((condition) ? (void)0 : (fprintf(stderr, "line %d: %s\n", __LINE__, #condition), _exit(1)))

static const char *path;
static void (*third)(long n, const double *x, double *y);
static double inputs[N], expected[N];

static void *load(void)
{
    void *library = dlopen(path, RTLD_NOW);
    REQUIRE(library && (*(void **)&third = dlsym(library, "third")));
    return library;
}

static void *call(void *unused)
{
    double y[N] = {0};
    third(N, inputs, y);
    REQUIRE(memcmp((char *)y, (char *)expected, sizeof y) == 0);
    return unused;
}

static void fork_and(void (*work)(void))
{
    int status = 1;
    pid_t child = fork();
    if (child == 0) {
        alarm(PATIENCE_S);
        work();
        exit(0);
    }
    REQUIRE(waitpid(child, &status, 0) == child && status == 0);
}

static void load_and_call(void)
{
    load();
    call(NULL);
}

static void call_and_fork(void)
{
    load_and_call();
    fork_and(load_and_call);
    call(NULL);
}

static void forks(void)
{
    call_and_fork();
    fork_and(call_and_fork);
    void *library = load();
    while (dlopen(path, RTLD_NOW | RTLD_NOLOAD)) {
        dlclose(library);
        dlclose(library);
    }
    fork_and(load_and_call);
}

static void reloads(void)
{
    size_t held = 0;
    for (int round = 0; round < 20; round++) {
        void *library = load();
        pthread_t thread;
        call(NULL);
        REQUIRE(pthread_create(&thread, NULL, call, NULL) == 0 && pthread_join(thread, NULL) == 0);
        REQUIRE(dlclose(library) == 0 && !dlopen(path, RTLD_NOW | RTLD_NOLOAD));
        held = mallinfo2().uordblks + mallinfo2().hblkhd;
    }
    pthread_key_t key;
    REQUIRE(pthread_key_create(&key, NULL) == 0 && key < 5);
    REQUIRE(held < 1 << 20); /* The kernel asks for more scratch than this. */
}

#ifdef _OPENMP
static void call_with_settings_kept(void)
{
    omp_sched_t schedules[2];
    int chunks[2], threads = omp_get_max_threads(), dynamic = omp_get_dynamic();
    int levels = omp_get_max_active_levels();
    omp_get_schedule(&schedules[0], &chunks[0]);
    call(NULL);
    omp_get_schedule(&schedules[1], &chunks[1]);
    REQUIRE(threads == omp_get_max_threads() && dynamic == omp_get_dynamic());
    REQUIRE(levels == omp_get_max_active_levels());
    REQUIRE(schedules[0] == schedules[1] && chunks[0] == chunks[1]);
}

static void regions(void)
{
    load();
    call_with_settings_kept();
#pragma omp parallel num_threads(2)
    {
        call_with_settings_kept();
        if (omp_get_thread_num() == 1)
            call_with_settings_kept();
    }
}

/* What a thread's arithmetic does, in one number. */
static int own_mode(void)
{
    volatile double least = 0x1p-1074;
    fenv_t environment;
    feholdexcept(&environment);
    int is_flushed = least + least == 0;
    fesetenv(&environment);
    return fegetround() | is_flushed | fegetexcept() << 16;
}

static void set_mode(int kind)
{
    fesetenv(FE_DFL_ENV);
    if (kind == 1 || kind == 2)
        fesetround(kind == 1 ? FE_UPWARD : FE_TOWARDZERO);
    if (kind == 3)
        feenableexcept(FE_UNDERFLOW | FE_INVALID);
#ifdef __x86_64__
    if (kind > 3) /* flush-to-zero, or denormals-are-zero */
        __builtin_ia32_ldmxcsr(__builtin_ia32_stmxcsr() | (kind == 4 ? 0x8000 : 0x40));
#endif
}

static void modes(void)
{
    load();
    for (int kind = 1; kind <= 6; kind++) {
        /* At first only the caller has the mode, and the team's threads start during the call. */
#pragma omp parallel num_threads(2) if (kind > 1)
        set_mode(kind % 6);
        int mode = own_mode();
        call(NULL);
#pragma omp parallel num_threads(2)
        REQUIRE(own_mode() == mode);
    }
}

static void results_in_any_mode(void)
{
    load();
    for (int kind = 0; kind < 6; kind++) {
        set_mode(kind == 3 ? 0 : kind);
        call(NULL);
    }
}
#endif

int main(int count, char **arguments)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } scenarios[] = {
        {"call", load_and_call}, {"forks", forks}, {"reloads", reloads},
#ifdef _OPENMP
        {"regions", regions},    {"modes", modes}, {"results_in_any_mode", results_in_any_mode},
#endif
    };
    REQUIRE(count == 3);
    path = arguments[2];
    alarm(PATIENCE_S);
    for (int i = 0; i < N; i++) {
        inputs[i] = (i + 1) * (i % 2 ? 1 : 0x1p-1060);
        expected[i] = inputs[i] / 3;
    }
    for (size_t i = 0; i < sizeof scenarios / sizeof *scenarios; i++)
        if (strcmp(scenarios[i].name, arguments[1]) == 0)
            return scenarios[i].run(), 0;
    return 2;
}
