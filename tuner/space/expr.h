/* The expressions in ops and manifests: Python's, on 64-bit integers, reals, texts and lists
 * of them.
 * They cannot loop or call out, and overflow is an error. */
#pragma once

#include "tuner/base/arena.h"
#include "tuner/space/value.h"

enum { MAX_VARIABLES = 64, MAX_LETS = 128 };

/* An entry of a manifest's "let". Its name stands for its expression, as if in brackets. */
struct named_expr {
    char name[NAME_SIZE];
    const struct expr *expr;
};

/* The variables that an expression may use. A variable's position here is its slot: evaluation
 * takes an array with a value in each slot. A name hides the same name in an earlier slot. */
struct scope {
    const char *names[MAX_VARIABLES];
    size_t count;
    /* One of these that reads a slot at or past `count` cannot be used. The error gives that
     * variable's name, so it must still be in `names`. */
    struct named_expr lets[MAX_LETS];
    size_t let_count;
};

/* Returns NULL if the scope has no such named expression. */
const struct named_expr *scope_let(const struct scope *scope, const char *name);

/* The expression lives in the arena. An error gives the column. */
const struct expr *expr_parse(struct arena *arena, const char *text, const struct scope *scope,
                              struct error *error);

/* Returns the text with every named expression written out, so that it reads only variables. It is
 * empty if `expr` is NULL. */
const char *expr_text(const struct expr *expr);
bool expr_is_list(const struct expr *expr);

/* Whether a name in quotes can be its value, or an item of it. One that is only compared cannot. */
bool expr_may_give_name(const struct expr *expr);

/* Returns a bit for each slot that the expression reads. `expr` may be NULL. */
uint64_t expr_slots(const struct expr *expr);

/* Fails on a division by zero, on overflow, and where a name stands for a number. Leaves `*result`
 * alone if `expr` is NULL. */
bool expr_integer(const struct expr *expr, const struct value *slots, int64_t *result,
                  struct error *error);

/* Whether it is true. One that cannot be evaluated is not. */
bool expr_holds(const struct expr *expr, const struct value *slots);

/* Gives the items of a list, or a single value as a list of one. Fails if there are over
 * `capacity`. */
bool expr_values(const struct expr *expr, const struct value *slots, struct value *values,
                 size_t capacity, size_t *count, struct error *error);

/* Whether the name is a word of the language, and so cannot name a variable. */
bool expr_is_reserved(const char *name);
