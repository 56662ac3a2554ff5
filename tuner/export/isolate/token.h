/* The tokens of C or C++ text, as far as finding declarations needs them. They point into it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum token_kind {
    TOKEN_END,
    TOKEN_WORD,
    TOKEN_DIRECTIVE, /* It runs from its # to the end of its last line. */
    TOKEN_OTHER,     /* This is a literal, ##, or one mark. */
};

struct token {
    enum token_kind kind;
    const char *text;
    size_t length;
};

struct lexer {
    const char *at, *end;
    bool has_directives; /* It is false inside a macro, where # is an operator. */
};

/* Returns the next token, after any white space and comments. */
struct token token_next(struct lexer *lexer);

static inline struct token token_peek(struct lexer lexer)
{
    return token_next(&lexer);
}

/* What follows a directive's #. */
struct lexer token_directive(struct token directive);

bool token_is(struct token token, const char *text);

/* `texts` ends with NULL. */
bool token_is_among(struct token token, const char *const *texts);

/* Orders two tokens as strcmp would. */
int token_compare(struct token a, struct token b);
