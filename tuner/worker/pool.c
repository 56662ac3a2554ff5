#include "tuner/worker/pool.h"

#include <fenv.h>
#include <omp.h>
#include <sched.h>

int pool_size(void)
{
    return omp_get_num_places() > 0 ? omp_get_num_places() : omp_get_max_threads();
}

void pool_reset(int threads)
{
    omp_set_dynamic(0);
    omp_set_max_active_levels(1);
    omp_set_num_threads(threads);
#pragma omp parallel
    fesetenv(FE_DFL_ENV);
}

int pool_take_exceptions(void)
{
    int raised = 0;
#pragma omp parallel reduction(| : raised)
    {
        raised |= fetestexcept(FE_ALL_EXCEPT);
        feclearexcept(FE_ALL_EXCEPT);
    }
    return raised;
}

void pool_pin_caller(bool pinned)
{
    cpu_set_t cpus;
    CPU_ZERO(&cpus);
    for (int place = 0; place < omp_get_num_places() && (place == 0 || !pinned); place++) {
        int cpu = 0; /* each place is one hardware thread */
        omp_get_place_proc_ids(place, &cpu);
        CPU_SET((size_t)cpu, &cpus);
    }
    sched_setaffinity(0, sizeof cpus, &cpus);
}
