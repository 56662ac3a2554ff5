#ifndef _OPENMP
/* Without OpenMP there is one thread, and the parts that need more are not called. */
#pragma GCC diagnostic ignored "-Wunknown-pragmas"
#if __has_include(<omp.h>)
#include <omp.h>
#endif
static inline int hone0_zero(void) { return 0; }
static inline int hone0_one(void) { return 1; }
static inline void hone0_ignore(int setting) { (void)setting; }
#define omp_get_thread_num hone0_zero
#define omp_get_level hone0_zero
#define omp_in_parallel hone0_zero
#define omp_get_num_threads hone0_one
#define omp_get_max_threads hone0_one
#define omp_get_num_procs hone0_one
#define omp_set_num_threads hone0_ignore
#define omp_set_dynamic hone0_ignore
#endif
