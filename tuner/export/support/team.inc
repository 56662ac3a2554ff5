
#ifdef _OPENMP
#include <dlfcn.h>
#include <omp.h>

#if defined __GLIBC__ && !defined __clang__
int hone0_dladdr(void (*address)(void), const char *found[4]) __asm__("dladdr");
int hone0_register_atfork(void (*prepare)(void), void (*parent)(void), void (*child)(void),
                          void *owner) __asm__("__register_atfork");

/* libgomp's idle threads outlive a call. They would crash if it were unloaded with this file, so it
 * stays. A forked child would wait for them for ever, so they end before each fork, and start again
 * when they are next needed. The handler is libgomp's own function, which ignores its argument, and
 * so it still works once this file is unloaded. */
__attribute__((constructor)) static void hone0_load(void)
{
    void (*end_idle_threads)(void) = (void (*)(void))omp_pause_resource_all;
#if defined __PIC__ && !defined __PIE__
    const char *found[4];
    if (hone0_dladdr(end_idle_threads, found))
        dlopen(found[0], RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
#endif
    hone0_register_atfork(end_idle_threads, 0, 0, 0);
}
#endif

/* A kernel may count on getting all its threads. Inside a parallel region, other callers may be
 * using up whatever a limit allows. */
static inline int hone0_can_have(int threads)
{
    int limit = omp_get_thread_limit();
    return limit == __INT_MAX__ || (limit >= threads && !omp_in_parallel());
}

/* The caller's OpenMP settings, which are put back. */
struct hone0_team {
    int threads, dynamic, levels, chunk, has_own_modes;
    omp_sched_t schedule;
};

/* The size of this thread's team when all of it was last found to be in the default mode. */
static __thread int hone0_default_team;

/* Idle threads keep the floating-point mode that they started in or were given. A look at them
 * costs a parallel region, which a brief call pays only if there is reason to doubt them. */
static int hone0_enter_default_modes(int threads, int is_brief)
{
    if (is_brief && !hone0_own_mode && hone0_default_team == threads)
        return 0;
    if (omp_get_level() > 0) /* A nested team's threads are new, and start in the caller's mode. */
        return 0;
    int has_own_modes = 0;
    hone0_return_to_own_mode(); /* Threads that start now inherit it, as they would have. */
#pragma omp parallel reduction(| : has_own_modes)
    {
        hone0_enter_default_mode();
        has_own_modes = hone0_own_mode != 0;
    }
    hone0_default_team = has_own_modes ? 0 : threads;
    return has_own_modes;
}

static inline struct hone0_team hone0_enter_team(int threads, int is_brief)
{
    struct hone0_team saved = {.threads = omp_get_max_threads(),
                               .dynamic = omp_get_dynamic(),
                               .levels = omp_get_max_active_levels()};
    omp_get_schedule(&saved.schedule, &saved.chunk);
    omp_set_num_threads(threads);
    omp_set_dynamic(0);
    omp_set_max_active_levels(omp_get_active_level() + 1);
    saved.has_own_modes = threads > 1 && hone0_enter_default_modes(threads, is_brief);
    return saved;
}

static inline void hone0_leave_team(struct hone0_team saved, int threads, int has_set_modes)
{
    if (saved.has_own_modes || (has_set_modes && omp_get_level() == 0)) {
#pragma omp parallel num_threads(threads)
        if (omp_get_thread_num() > 0)
            hone0_return_to_own_mode();
    }
    omp_set_num_threads(saved.threads);
    omp_set_dynamic(saved.dynamic);
    omp_set_max_active_levels(saved.levels);
    omp_set_schedule(saved.schedule, saved.chunk);
}
#else
#define hone0_can_have(threads) 0
struct hone0_team { int threads; };
#define hone0_enter_team(threads, is_brief) ((struct hone0_team){1})
#define hone0_leave_team(saved, threads, has_set_modes) ((void)(saved))
#endif

/* Returns the caller's count, for hone0_leave_one_thread. */
static inline int hone0_enter_one_thread(void)
{
    int threads = omp_get_max_threads();
    if (threads != 1)
        omp_set_num_threads(1);
    return threads;
}

static inline void hone0_leave_one_thread(int threads)
{
    if (threads != 1)
        omp_set_num_threads(threads);
}
