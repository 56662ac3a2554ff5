/* Writes a manifest's expressions as GNU C, which C++ compilers take too. The text computes what
 * the evaluator does, and sets the variable `int fault` where the evaluator fails. Whatever does
 * not depend on the dims is folded to a constant. */
#pragma once

#include "tuner/space/expr.h"

/* The C functions that the text calls, from support/formula.inc. */
extern const char formula_support[];

struct formula_scope {
    const struct value *slots;
    /* These slots are not known, and the text reads them as dim[0], dim[1] and so on. */
    size_t first_dim, dim_count;
};

bool formula_reads_dims(const struct expr *expr, const struct formula_scope *scope);

/* Writes C that gives what expr_integer would. */
void formula_write(FILE *out, const struct expr *expr, const struct formula_scope *scope);

/* Writes C that gives what expr_holds would, unless it sets `fault`. */
void formula_write_truth(FILE *out, const struct expr *expr, const struct formula_scope *scope);
