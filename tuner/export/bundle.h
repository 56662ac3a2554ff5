/* What goes into an exported file: its parts, each a kernel with a config or the op's reference.
 * They are numbered from 1, in the order in which they are tried. */
#ifndef HONE_BUNDLE_H
#define HONE_BUNDLE_H

#include "tuner/export/export.h"
#include "tuner/export/formula.h"

struct part {
    struct candidate candidate; /* its kernel is NULL for the reference */
    struct problem problem;     /* a shape that it is legal on */
    bool is_fallback;           /* it serves where no winner is legal */
    char space[2 * NAME_SIZE];  /* the prefix of its names */
};

struct bundle {
    const struct export_order *order;
    const struct problem *problem; /* for its op, dtype and options */
    enum device_kind device;
    struct part *parts; /* the winners' first */
    size_t part_count;
    size_t *part_of; /* for each winner, an index into `parts` */
    size_t *
        part_near; /* and the part for shapes near its own, which may differ if it is specialized */
    size_t dim_args[MAX_DIMS]; /* for each dim, the argument that carries it */
    struct arena arena;
};

/* The caller frees the arena, also on failure. */
bool bundle_make(struct bundle *bundle, const struct export_order *order, struct error *error);

/* The scope of a kernel's expressions. `slots` has room for MAX_VARIABLES. */
struct formula_scope bundle_scope(const struct bundle *bundle, const struct part *part,
                                  struct value *slots);

/* Whether a flag is a -D that can be written as a #define, and need not be on the command. */
bool bundle_flag_is_macro(const char *flag);

#endif
