#include "tuner/export/isolate.h"

#include <stdlib.h>
#include <string.h>

#include "tuner/export/outline.h"

/* OpenMP's reductions have these names too, and macros are expanded in its pragmas. */
static const char *const reductions[] = {"min", "max", NULL};

struct copier {
    FILE *out;
    const char *done; /* the source before this has been dealt with */
};

/* Copies the source up to the token, and passes over it. */
static void replace(struct copier *copier, struct token token, const char *with)
{
    fwrite(copier->done, 1, (size_t)(token.text - copier->done), copier->out);
    fputs(with, copier->out);
    copier->done = token.text + token.length;
}

static void undefine(FILE *out, struct token name)
{
    fprintf(out, "#undef %.*s\n", (int)name.length, name.text);
}

/* A #line would send the compiler's messages to files that the user does not have. */
static void drop_line_mark(struct copier *copier, struct token directive)
{
    struct lexer rest = token_directive(directive);
    if (token_is(token_next(&rest), "line"))
        replace(copier, directive, "");
}

static void write_c(FILE *out, const char *source, const struct outline *outline)
{
    struct copier copier = {out, source};
    struct lexer lexer = {source, source + strlen(source), true};
    size_t next = 0;
    for (struct token token; (token = token_next(&lexer)).kind;) {
        bool is_static = false;
        for (; next < outline->external_count && outline->externals[next].place.text <= token.text;
             next++) {
            const struct external *external = &outline->externals[next];
            if (!is_static && (is_static = outline_defines(outline, external->name)))
                replace(&copier, external->place, "static ");
        }
        if (token.kind != TOKEN_DIRECTIVE)
            continue;
        struct lexer rest = token_directive(token);
        struct token verb = token_next(&rest), name = token_next(&rest);
        if (token_is(verb, "define") && outline_defines(outline, name)) {
            replace(&copier, (struct token){.text = token.text}, "");
            undefine(out, name); /* it is a macro in one branch, and a function in another */
        }
        drop_line_mark(&copier, token);
    }
    fprintf(out, "%s\n", copier.done);
}

static void end_macros(FILE *out, const struct macros *macros)
{
    for (size_t i = 0; i < macros->count; i++) {
        size_t first = 0;
        while (token_compare(macros->items[first].name, macros->items[i].name) != 0)
            first++;
        if (first == i)
            undefine(out, macros->items[i].name);
    }
}

bool isolate_c(FILE *out, const char *source, const char *space, const char *ending,
               struct error *error)
{
    struct outline outline = {0};
    bool ok = outline_read(&outline, source, error);
    for (size_t i = 0; ok && i < outline.name_count; i++) {
        struct token name = outline.names[i];
        bool is_reduction = token_is_among(name, reductions);
        fprintf(out, "#define %.*s%s %s_%.*s%s\n", (int)name.length, name.text,
                is_reduction ? "(...)" : "", space, (int)name.length, name.text,
                is_reduction ? "(__VA_ARGS__)" : "");
    }
    if (ok) {
        /* Its own #pragma GCC optimize or target ends with it too. */
        fputs("#ifndef __clang__\n#pragma GCC push_options\n#endif\n", out);
        write_c(out, source, &outline);
        fprintf(out, "#ifndef __clang__\n#pragma GCC pop_options\n#endif\n%s", ending);
        end_macros(out, &outline.macros);
    }
    for (size_t i = 0; ok && i < outline.name_count; i++)
        undefine(out, outline.names[i]);
    outline_free(&outline);
    return ok;
}

/* A header must be read outside the namespace, and extern "C" would ignore it. */
bool isolate_cuda(FILE *out, const char *source, const char *space, struct error *error)
{
    static const char opening[] = "namespace { namespace %s {";
    struct copier copier = {out, source};
    struct lexer lexer = {source, source + strlen(source), true};
    struct macros macros = {0};
    struct token previous = {0};
    bool ok = true;
    fprintf(out, opening, space);
    fputc('\n', out);
    for (struct token token; ok && (token = token_next(&lexer)).kind; previous = token) {
        if (token_is(previous, "extern") && token_is(token, "\"C\""))
            replace(&copier, token, "\"C++\"");
        if (token.kind != TOKEN_DIRECTIVE)
            continue;
        struct lexer rest = token_directive(token);
        if (token_is(token_next(&rest), "include")) {
            replace(&copier, token, "}}\n");
            fprintf(out, "%.*s\n", (int)token.length, token.text);
            fprintf(out, opening, space);
        }
        drop_line_mark(&copier, token);
        ok = macros_read(&macros, token, error);
    }
    fprintf(out, "%s\n}}\n", copier.done);
    end_macros(out, &macros);
    free(macros.items);
    return ok;
}
