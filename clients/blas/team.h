/* The threads of a winner. Winners are written with OpenMP, but they are linked to the few
 * functions of team.c and not to libgomp. A parallel region then runs on the threads of the
 * program's own BLAS, so there is no second pool to compete for the cores. Nor is libgomp loaded
 * early, when it would miss an OMP_NUM_THREADS that the program sets for itself. */
#pragma once

#include "clients/blas/library.h"

/* Set before each call of a winner. `size` must be within library_team_limit. */
struct team_source {
    const struct library *library;
    int size;
    /* This is the count last given to omp_set_num_threads in this call, or 0. One winner may hold
     * configs that use fewer threads than `size`. */
    int asked;
};

extern _Thread_local struct team_source team_source;
