/* Expressions as GNU C, which C++ compilers take too. The text computes what the evaluator does,
 * and sets the variable `int fault` where the evaluator fails. What is known is folded. */
#pragma once

#include "tuner/space/expr.h"

/* The C functions that the text calls. */
extern const char formula_support[];

struct formula_scope {
    const struct value *slots;
    size_t first_dim, dim_count; /* these slots are not known, and are read as dim[0], dim[1]... */
};

bool formula_reads_dims(const struct expr *expr, const struct formula_scope *scope);

/* As expr_integer. */
void formula_write(FILE *out, const struct expr *expr, const struct formula_scope *scope);

/* As expr_holds, once `fault` has been looked at. */
void formula_write_truth(FILE *out, const struct expr *expr, const struct formula_scope *scope);
