/* The expressions in ops and manifests: Python's, on 64-bit integers, names and lists of them.
 * They cannot loop or call out, and overflow is an error. */
#ifndef HONE_EXPR_H
#define HONE_EXPR_H

#include "tuner/base/arena.h"
#include "tuner/space/value.h"

enum { MAX_VARIABLES = 64 };

/* The variables that an expression may use. A variable's position here is its slot: evaluation
 * takes an array with a value in each slot. A name hides the same name in an earlier slot. */
struct scope {
    const char *names[MAX_VARIABLES];
    size_t count;
};

struct expr;

/* The expression lives in the arena. An error gives the column. */
const struct expr *expr_parse(struct arena *arena, const char *text, const struct scope *scope,
                              struct error *error);

const char *expr_text(const struct expr *expr);
bool expr_is_list(const struct expr *expr);

/* A bit for each slot that it reads. */
uint64_t expr_slots(const struct expr *expr);

/* Fails on a division by zero, on overflow, and where a name stands for a number. */
bool expr_integer(const struct expr *expr, const struct value *slots, int64_t *result,
                  struct error *error);

/* Whether it is true. One that cannot be evaluated is not. */
bool expr_holds(const struct expr *expr, const struct value *slots);

/* The items of a list, or a single value as a list of one. Fails if there are over `capacity`. */
bool expr_values(const struct expr *expr, const struct value *slots, struct value *values,
                 size_t capacity, size_t *count, struct error *error);

/* Words of the language, which cannot name a variable. */
bool expr_is_reserved(const char *name);

#endif
