/* The macros that a source defines, and their expansion. Conditions are not evaluated, as they
 * depend on the user's compiler: the latest definition outside a rival branch counts. */
#pragma once

#include "tuner/base/arena.h"
#include "tuner/export/isolate/token.h"

struct macro {
    struct token name;
    struct lexer rest; /* The rest of its #define, from the end of the name. */
    size_t hidden_at;  /* The depth of the #if whose other branch is being read, or 0. */
    bool is_undefined, is_expanding;
};

struct macros {
    struct macro *items; /* The owner frees this. */
    size_t count;
};

/* Takes note of a #define or an #undef, and ignores other directives. */
bool macros_read(struct macros *macros, struct token directive, struct error *error);

/* The macro that `word` invokes, where `after` is what follows it; NULL if there is none. */
struct macro *macros_find(const struct macros *macros, struct token word, struct lexer after);

/* Returns a macro's expansion, in the arena. Its arguments, if it has any, are taken from
 * `after`. */
const char *macro_expand(const struct macro *macro, struct lexer *after, struct arena *arena,
                         struct error *error);
