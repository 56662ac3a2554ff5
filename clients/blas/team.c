#include "clients/blas/team.h"

#include <limits.h>
#include <omp.h>
#include <pthread.h>
#include <sched.h>
#include <sys/param.h>

enum { SPINS_BEFORE_YIELD = 4096 };

struct team {
    void (*function)(void *);
    void *data;
    int (*get_thread_num)(void); /* of the library's OpenMP runtime */
    int size;
    atomic_uint arrivals; /* at all barriers so far */
};

struct member {
    struct team *team;
    int number;
};

_Thread_local struct team_source team_source;
static _Thread_local struct member self;
static int (*_Atomic pause_openmp)(int kind);

static void run_member(void *member)
{
    struct member outer = self;
    self = *(struct member *)member;
    self.team->function(self.team->data);
    self = outer;
}

static void run_openmp_member(void *context)
{
    struct team *team = context;
    run_member(&(struct member){team, team->get_thread_num()});
}

/* A forked child would wait for ever for libgomp's idle threads, so those that a winner may have
 * started are ended first. They start again when they are next needed. */
static void before_fork(void)
{
    pause_openmp(omp_pause_soft);
}

void GOMP_parallel(void (*function)(void *), void *data, unsigned threads, unsigned flags);
void GOMP_parallel(void (*function)(void *), void *data, unsigned threads, unsigned flags)
{
    const struct library *library = team_source.library;
    int size = self.team ? 1
               : threads ? MIN((int)threads, team_source.size)
                         : omp_get_max_threads();
    struct team team = {function, data, library->openmp.get_thread_num, .size = size};
    if (size == 1) {
        run_member(&(struct member){&team, 0});
    } else if (library->run_on_pool) {
        struct member members[size];
        for (int i = 0; i < size; i++)
            members[i] = (struct member){&team, i};
        library->run_on_pool(size, run_member, members, sizeof *members);
    } else {
        if (!pause_openmp && library->openmp.pause_resource_all &&
            !atomic_exchange(&pause_openmp, library->openmp.pause_resource_all))
            pthread_atfork(before_fork, NULL, NULL);
        library->openmp.parallel(run_openmp_member, &team, (unsigned)size, flags);
    }
}

void GOMP_barrier(void);
void GOMP_barrier(void)
{
    if (!self.team)
        return;
    unsigned size = (unsigned)self.team->size, round = self.team->arrivals++ / size;
    for (unsigned spins = 0; self.team->arrivals / size == round; spins++)
        if (spins > SPINS_BEFORE_YIELD)
            sched_yield();
}

int omp_get_thread_num(void)
{
    return self.number;
}

int omp_get_num_threads(void)
{
    return self.team ? self.team->size : 1;
}

int omp_get_max_threads(void)
{
    return team_source.asked ? MIN(team_source.asked, team_source.size) : team_source.size;
}

void omp_set_num_threads(int threads)
{
    team_source.asked = threads;
}

int omp_get_level(void)
{
    return self.team != NULL;
}

int omp_in_parallel(void)
{
    return omp_get_num_threads() > 1;
}

int omp_get_active_level(void)
{
    return omp_in_parallel();
}

/* The rest are the settings that an exported function saves, sets and puts back. A team here always
 * gets its threads, so they mean nothing. */
int omp_get_thread_limit(void)
{
    return INT_MAX;
}

int omp_get_dynamic(void)
{
    return 0;
}

int omp_get_max_active_levels(void)
{
    return 1;
}

void omp_get_schedule(omp_sched_t *kind, int *chunk)
{
    *kind = omp_sched_static;
    *chunk = 0;
}

void omp_set_schedule(omp_sched_t kind, int chunk)
{
    (void)kind, (void)chunk;
}

static void ignore(int setting)
{
    (void)setting;
}

void omp_set_dynamic(int) __attribute__((alias("ignore")));
void omp_set_max_active_levels(int) __attribute__((alias("ignore")));
