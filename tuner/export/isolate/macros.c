#include "tuner/export/isolate/macros.h"

#include <stdlib.h>

#include "tuner/base/text.h"

enum { MAX_PARAMETERS = 128 };

struct bindings {
    struct token parameters[MAX_PARAMETERS], arguments[MAX_PARAMETERS];
    size_t count;
    bool is_variadic;
};

bool macros_read(struct macros *macros, struct token directive, struct error *error)
{
    struct lexer rest = token_directive(directive);
    struct token verb = token_next(&rest), name = token_next(&rest);
    for (size_t i = 0; token_is(verb, "undef") && i < macros->count; i++)
        macros->items[i].is_undefined |= token_compare(macros->items[i].name, name) == 0;
    if (!token_is(verb, "define") || name.kind != TOKEN_WORD)
        return true;
    if (!array_reserve(&macros->items, macros->count, error))
        return false;
    macros->items[macros->count++] = (struct macro){.name = name, .rest = rest};
    return true;
}

static bool takes_arguments(const struct macro *macro)
{
    return macro->rest.at < macro->rest.end && *macro->rest.at == '(';
}

struct macro *macros_find(const struct macros *macros, struct token word, struct lexer after)
{
    for (size_t i = macros->count; i-- > 0;) {
        struct macro *macro = &macros->items[i];
        if (macro->hidden_at || macro->is_undefined || token_compare(macro->name, word) != 0)
            continue;
        bool is_invoked = !takes_arguments(macro) || token_is(token_next(&after), "(");
        return is_invoked && !macro->is_expanding ? macro : NULL;
    }
    return NULL;
}

static void read_parameters(struct lexer *body, struct bindings *bindings)
{
    static const char rest_name[] = "__VA_ARGS__";
    struct token previous = token_next(body), token;
    for (; (token = token_next(body)).kind && !token_is(token, ")"); previous = token) {
        bool starts_dots = token_is(token, ".") && !bindings->is_variadic;
        bindings->is_variadic |= starts_dots;
        if (bindings->count == MAX_PARAMETERS)
            continue;
        if (token.kind == TOKEN_WORD)
            bindings->parameters[bindings->count++] = token;
        else if (starts_dots && previous.kind != TOKEN_WORD)
            bindings->parameters[bindings->count++] =
                (struct token){TOKEN_WORD, rest_name, sizeof rest_name - 1};
    }
}

static void read_arguments(struct lexer *after, struct bindings *bindings)
{
    size_t index = 0, depth = 0;
    token_next(after);
    for (struct token token; (token = token_next(after)).kind;) {
        bool takes_the_rest = bindings->is_variadic && index + 1 == bindings->count;
        if (token_is(token, ")") && depth-- == 0)
            return;
        depth += token_is(token, "(");
        if (token_is(token, ",") && depth == 0 && !takes_the_rest) {
            index++;
        } else if (index < bindings->count) {
            struct token *argument = &bindings->arguments[index];
            argument->text = argument->text ? argument->text : token.text;
            argument->length = (size_t)(after->at - argument->text);
        }
    }
}

static struct token substitute(const struct bindings *bindings, struct token token)
{
    for (size_t i = 0; i < bindings->count; i++)
        if (token_compare(bindings->parameters[i], token) == 0)
            return bindings->arguments[i];
    return token;
}

const char *macro_expand(const struct macro *macro, struct lexer *after, struct arena *arena,
                         struct error *error)
{
    struct bindings bindings = {0};
    struct lexer body = macro->rest;
    if (takes_arguments(macro)) {
        read_parameters(&body, &bindings);
        read_arguments(after, &bindings);
    }
    char *text = NULL;
    size_t length = 0;
    FILE *out = allocated(text_stream_open(&text, &length), error);
    if (!out)
        return NULL;
    const char *gap = "";
    for (struct token token; (token = token_next(&body)).kind;) {
        struct token piece = substitute(&bindings, token);
        if (!token_is(token, "##"))
            fprintf(out, "%s%.*s", gap, (int)piece.length, piece.text ? piece.text : "");
        gap = token_is(token, "##") ? "" : " ";
    }
    text_stream_close(out, &text);
    const char *kept = allocated(text, error) ? arena_text(arena, text, error) : NULL;
    free(text);
    return kept;
}
