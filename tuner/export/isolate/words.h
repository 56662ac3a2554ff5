/* Tells the words of a C source that may be its own names from those that belong to the language of
 * attributes and pragmas, where `vector_size` or `dynamic` means the same whatever is declared. */
#pragma once

#include "tuner/export/isolate/token.h"

enum word_role {
    WORD_NAME,
    WORD_UNEXPANDED_NAME, /* A macro would not rename it, as after #ifdef or #pragma GCC unroll. */
    WORD_KEYWORD,
};

typedef void word_visitor(void *context, struct token word, enum word_role role);

/* Visits the words in order, with those in macros' bodies and in the strings of _Pragma. */
void words_visit(const char *source, word_visitor *visit, void *context);
