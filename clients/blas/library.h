/* The BLAS libraries of a process, and which of them a call would have reached without hone. All
 * that is found is kept for the life of the process. There are no locks, as a call may come from a
 * constructor, which holds the loader's lock, or from a forked child. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

/* The OpenMP runtime that a library has loaded. */
struct openmp {
    void (*parallel)(void (*function)(void *), void *data, unsigned threads, unsigned flags);
    int (*in_parallel)(void), (*get_max_threads)(void), (*get_thread_num)(void);
    int (*get_thread_limit)(void), (*get_dynamic)(void), (*get_max_active_levels)(void);
    int (*pause_resource_all)(int kind);
};

struct library {
    struct library *next;
    void *handle;
    const char *path, *prefix, *suffix;
    /* Stands for this build of it on this kind of CPU. A winner holds only for one id. */
    uint64_t id;
    bool has_long_integers, follows_openmp;
    int (*get_threads)(void); /* NULL if it cannot be asked, and has `fixed_threads` */
    int fixed_threads;
    int thread_cap; /* a limit of the user's that the library ignores */
    struct openmp openmp;
    /* Runs a function on OpenBLAS's own threads; NULL unless it has a pool of them. */
    int (*run_on_pool)(int threads, void (*function)(void *), void *arguments, int stride);
};

/* Where a symbol leads for the code between two addresses. */
struct binding {
    uintptr_t start, size;
    void (*function)(void);
    const struct library *library;
    struct binding *_Atomic next;
};

/* A name such as scipy_cblas_dgemm64_ has the prefix scipy_ and the suffix 64_. */
struct symbol {
    struct binding *_Atomic bindings;
    const char *name, *prefix, *suffix;
};

/* Ends the program, as the loader would, if no library has the symbol. */
const struct binding *symbol_resolve(struct symbol *symbol, const void *caller);

static inline const struct binding *symbol_binding(struct symbol *symbol, const void *caller)
{
    const struct binding *binding = atomic_load_explicit(&symbol->bindings, memory_order_acquire);
    while (binding && (uintptr_t)caller - binding->start >= binding->size)
        binding = binding->next;
    return binding ? binding : symbol_resolve(symbol, caller);
}

/* How many threads the library may use for a call that this thread makes now. */
static inline int library_threads(const struct library *library)
{
    if (!library->follows_openmp)
        return library->get_threads ? library->get_threads() : library->fixed_threads;
    return library->openmp.in_parallel() ? 1 : library->openmp.get_max_threads();
}

/* How many of those `threads` it is sure to lend to a winner. */
int library_team_limit(const struct library *library, int threads);
