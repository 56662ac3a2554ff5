/* Filling a struct of function pointers from a library that is loaded at run time. Each of NVIDIA's
 * libraries has a list of X(result, member, symbol, parameters), from which these macros make the
 * struct and the table. */
#pragma once

#include <stddef.h>

struct symbol {
    const char *name;
    size_t offset; /* Where its pointer is in the struct. */
};

/* NOLINTNEXTLINE(bugprone-macro-parentheses): a declarator */
#define SYMBOL_MEMBER(result, member, symbol, parameters) result(*member) parameters;

/* For use where SYMBOL_OWNER is defined as the struct's type. */
#define SYMBOL_ROW(result, member, symbol, parameters) {#symbol, offsetof(SYMBOL_OWNER, member)},

/* Sets every pointer, to NULL where the library lacks the symbol. Returns the name of the first
 * that it lacks, or NULL. */
const char *symbols_resolve(void *library, const struct symbol *table, size_t count, void *owner);
