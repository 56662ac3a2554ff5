/* What goes into an exported file: its parts, each a kernel with a config or the op's reference.
 * They are numbered from 1, in the order in which they are tried. */
#pragma once

#include "tuner/export/export.h"
#include "tuner/export/formula.h"
#include "tuner/export/traits.h"

/* A family of CPUs, as -march names it, and the preprocessor's test for its instructions. */
struct cpu_family {
    const char *name, *condition;
};

struct part {
    struct candidate candidate;         /* its kernel is NULL for the reference */
    struct problem problem;             /* a shape that it is legal on */
    const struct export_winner *winner; /* the first that it stands for; NULL if there is none */
    const struct problem *rejected;     /* the shapes on which it is known to fail */
    size_t rejected_count;
    int64_t threads;
    struct traits traits;
    const struct cpu_family *target; /* the least CPU that it compiles for; NULL if any will do */
    bool is_fallback;                /* it serves where no winner is legal */
    char space[2 * NAME_SIZE];       /* the prefix of its names */
};

struct bundle {
    const struct export_request *request;
    const struct problem *problem; /* for its op, dtype and options */
    const struct export_format *format;
    /* The words of the build command before the names of its files, and after them. */
    const char **words_before, **words_after;
    struct part *parts; /* the winners' first */
    size_t part_count;
    size_t *part_of; /* for each winner, an index into `parts` */
    size_t *
        part_near; /* and the part for shapes near its own, which may differ if it is specialized */
    const struct part *serial; /* for when a part cannot have its threads; may be NULL */
    size_t dim_args[MAX_DIMS]; /* for each dim, the argument that carries it */
    struct arena arena;
};

/* The caller frees the arena, also on failure. */
bool bundle_make(struct bundle *bundle, const struct export_request *request, struct error *error);

/* The scope of a kernel's expressions. `slots` has room for MAX_VARIABLES. */
struct formula_scope bundle_scope(const struct bundle *bundle, const struct part *part,
                                  struct value *slots);

/* The kernel of a part; NULL if it has none, or an earlier part has the same. */
const struct kernel *bundle_new_kernel(const struct bundle *bundle, size_t index);

bool bundle_takes_every_shape(const struct kernel *kernel);

/* Whether it was checked with several of OpenMP's threads, and so may count on having them. */
static inline bool part_needs_threads(const struct part *part)
{
    return part->traits.uses_openmp && (part->threads > 1 || part->traits.picks_team_size);
}

static inline const char *part_source(const struct part *part)
{
    return part->candidate.kernel ? part->candidate.kernel->source : part->problem.op->reference;
}
