/* A bundle is the plan of an exported file. Each of its parts is a kernel with a config, or the
 * op's reference. Parts are numbered from 1, in the order in which a call tries them. */
#pragma once

#include "tuner/export/export.h"
#include "tuner/export/formula.h"
#include "tuner/export/traits.h"

/* A family of CPUs, as -march names it, and the preprocessor's test for its instructions. */
struct cpu_family {
    const char *name, *condition;
};

struct part {
    struct candidate candidate; /* Its kernel is NULL for the reference. */
    struct problem problem;     /* A shape that it is legal on. */
    const char **flags;         /* These are the candidate's, or NULL. */
    /* The first winner that it stands for, or NULL. */
    const struct export_winner *winner;
    const struct problem *rejected; /* The shapes on which it is known to fail. */
    size_t rejected_count;
    int64_t threads;
    struct traits traits;
    /* The least CPU that it compiles for, or NULL if any will do. */
    const struct cpu_family *least_cpu;
    bool is_fallback;           /* It serves where no winner is legal. */
    char prefix[2 * NAME_SIZE]; /* Its names in the file start with this. */
};

struct bundle {
    const struct export_request *request;
    const struct problem *problem; /* This gives the op, the dtype and the options. */
    const struct export_format *format;
    const char *compiler, *extension;
    /* The words of the build command before the names of its files, and after them. */
    const char **words_before, **words_after;
    struct part *parts; /* The winners' parts come first. */
    size_t part_count;
    size_t *part_of; /* For each winner, the index of its part. */
    /* For each winner, the part for shapes near its own. That is another if it is specialized. */
    size_t *part_near;
    /* This part runs when another cannot have its threads. It may be NULL. */
    const struct part *serial;
    size_t dim_args[MAX_DIMS]; /* For each dim, the argument that carries it. */
    struct kernel guarded; /* This is a Fortran kernel with one more source, which tests shapes. */
    struct arena arena;
};

/* Fails if the winners cannot be exported, with the reason. The caller frees the arena, also on
 * failure. */
bool bundle_make(struct bundle *bundle, const struct export_request *request, struct error *error);

/* The scope of a kernel's expressions. `slots` has room for MAX_VARIABLES. */
struct formula_scope bundle_scope(const struct bundle *bundle, const struct part *part,
                                  struct value *slots);

/* The kernel of a part; NULL if it has none, or an earlier part has the same. */
const struct kernel *bundle_new_kernel(const struct bundle *bundle, size_t index);

bool part_takes_every_shape(const struct part *part);

/* Whether it was checked with several of OpenMP's threads, and so may count on having them. */
static inline bool part_needs_threads(const struct part *part)
{
    return part->traits.uses_openmp && (part->threads > 1 || part->traits.picks_team_size);
}

/* The name of the function that a call of the part goes to. */
static inline const char *part_function(const struct part *part)
{
    const struct kernel *kernel = part->candidate.kernel;
    return !kernel ? "reference" : kernel->entry ? "hone_entry" : "kernel";
}

static inline const char *part_source(const struct part *part)
{
    return part->candidate.kernel ? part->candidate.kernel->source : part->problem.op->reference;
}
