#include "tuner/export/isolate/token.h"

#include <ctype.h>
#include <string.h>
#include <sys/param.h>

static bool pass(struct lexer *lexer, const char *text)
{
    size_t length = strlen(text);
    bool found = (size_t)(lexer->end - lexer->at) >= length && memcmp(lexer->at, text, length) == 0;
    lexer->at += found ? length : 0;
    return found;
}

static bool pass_splice(struct lexer *lexer)
{
    return pass(lexer, "\\\n") || pass(lexer, "\\\r\n");
}

static bool in_line(const struct lexer *lexer)
{
    return lexer->at < lexer->end && *lexer->at != '\n';
}

static bool pass_comment(struct lexer *lexer)
{
    if (pass(lexer, "/*")) {
        while (lexer->at < lexer->end && !pass(lexer, "*/"))
            lexer->at++;
        return true;
    }
    if (!pass(lexer, "//"))
        return false;
    while (in_line(lexer))
        if (!pass_splice(lexer))
            lexer->at++;
    return true;
}

/* One that is not closed ends with its line, as an apostrophe under #if 0 does. */
static bool pass_quoted(struct lexer *lexer)
{
    char quote = *lexer->at;
    if (quote != '"' && quote != '\'')
        return false;
    for (lexer->at++; in_line(lexer) && *lexer->at != quote;)
        if (!pass_splice(lexer))
            lexer->at += *lexer->at == '\\' && lexer->at + 1 < lexer->end ? 2 : 1;
    lexer->at += in_line(lexer);
    return true;
}

static bool is_of_word(char letter)
{
    return isalnum((unsigned char)letter) || letter == '_' || letter == '$' ||
           (unsigned char)letter >= 0x80;
}

static enum token_kind pass_token(struct lexer *lexer)
{
    char first = *lexer->at;
    if (first == '#' && lexer->has_directives) {
        while (in_line(lexer))
            if (!pass_splice(lexer) && !pass_comment(lexer) && !pass_quoted(lexer))
                lexer->at++;
        return TOKEN_DIRECTIVE;
    }
    if (is_of_word(first)) {
        while (lexer->at < lexer->end && is_of_word(*lexer->at))
            lexer->at++;
        return isdigit((unsigned char)first) ? TOKEN_OTHER : TOKEN_WORD;
    }
    if (!pass_quoted(lexer) && !pass(lexer, "##"))
        lexer->at++;
    return TOKEN_OTHER;
}

struct token token_next(struct lexer *lexer)
{
    while (lexer->at < lexer->end) {
        if (isspace((unsigned char)*lexer->at)) {
            lexer->at++;
        } else if (!pass_splice(lexer) && !pass_comment(lexer)) {
            const char *start = lexer->at;
            enum token_kind kind = pass_token(lexer);
            return (struct token){kind, start, (size_t)(lexer->at - start)};
        }
    }
    return (struct token){TOKEN_END, lexer->end, 0};
}

struct lexer token_directive(struct token directive)
{
    return (struct lexer){directive.text + 1, directive.text + directive.length, false};
}

bool token_is(struct token token, const char *text)
{
    return token.length == strlen(text) && memcmp(token.text, text, token.length) == 0;
}

bool token_is_among(struct token token, const char *const *texts)
{
    while (*texts && !token_is(token, *texts))
        texts++;
    return *texts != NULL;
}

int token_compare(struct token a, struct token b)
{
    int order = memcmp(a.text, b.text, MIN(a.length, b.length));
    return order ? order : (a.length > b.length) - (a.length < b.length);
}
