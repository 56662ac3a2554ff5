/* A source file as one text, with the headers that it includes from beside it written in. What is
 * compiled is therefore what was hashed, whatever happens to the files afterwards. #line marks
 * keep the compiler's messages pointing at the right file. */
#ifndef HONE_SOURCE_H
#define HONE_SOURCE_H

#include "tuner/base/arena.h"

/* The text lives in the arena. An #include of a file that is not there is left to the compiler. */
const char *source_load(struct arena *arena, const char *path, struct error *error);

/* Whether `word` occurs in the text as a whole identifier. */
bool source_mentions(const char *source, const char *word);

#endif
