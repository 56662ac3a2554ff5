/* A source file as one text, with the headers that it includes from beside it, or through -I and
 * -iquote, written in. What is compiled and exported is therefore what was hashed, whatever happens
 * to the files afterwards. #line marks keep the compiler's messages pointing at the right file.
 * `#pragma unroll MACRO` is written in a form in which compilers expand the macro. */
#pragma once

#include <cjson/cJSON.h>

#include "tuner/base/arena.h"
#include "tuner/confine/readable.h"

/* Where a source and its headers are found. A zeroed one is the disk alone. */
struct source_places {
    /* Texts by their names, which stand in for the disk: none of it is then read but `built_in`. */
    const cJSON *files;
    /* A folder in which "common/x.h" and "../common/x.h" are tried last. May be NULL. */
    const char *built_in;
    /* The real path of a folder whose own files are secret, however they are named. May be NULL. */
    const char *secrets;
    /* A kernel's flags, for their folders of headers. May be NULL. */
    const char *const *flags;
    /* Of the files in those folders only these are read. NULL if compilers may read any. */
    const struct readable *readable;
};

/* The text lives in the arena. An #include of a file that is not there is left to the compiler. So
 * are the flags' folders under /usr, and all of their folders if the headers there are too large or
 * would mean something else in another place, as with #include_next or an #include of a macro. */
const char *source_load(struct arena *arena, const char *path, const struct source_places *places,
                        struct error *error);

/* Whether a file's name stays in its folder: it is relative, and has no part that is empty, "." or
 * "..", and no character that is special somewhere. */
bool source_name_is_plain(const char *name);

/* Returns what follows "#VERB" and its blanks if the line is that directive, and otherwise NULL. */
const char *source_directive(const char *line, const char *verb);

/* Whether `word` occurs in the text as a whole identifier. */
bool source_mentions(const char *source, const char *word);

/* Whether it has "#VERB WORD", if only in a comment or a branch that is not taken. */
bool source_has_directive(const char *source, const char *verb, const char *word);

/* Whether it has the function's own name, without its namespace and in any letter case. */
bool source_mentions_entry(const char *source, const char *entry);

/* Gives that name in NAME_SIZE bytes. */
void source_entry_name(const char *entry, char *name);

/* Whether `word` follows a type's name somewhere, as where a variable is declared. */
bool source_declares(const char *source, const char *word);
