#include "tuner/export/isolate/isolate.h"

#include <stdlib.h>
#include <string.h>

#include "tuner/base/text.h"
#include "tuner/export/isolate/outline.h"
#include "tuner/export/isolate/words.h"

/* A header may use these attributes while the macros that rename are in force, and one that the
 * compiler did not know would change a type's layout with a mere warning. */
static const char *const layout_attributes[] = {"aligned", "may_alias",   "mode",
                                                "packed",  "vector_size", NULL};

struct copier {
    FILE *out;
    const char *done; /* The source before this has been dealt with. */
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

/* A name is renamed by a macro, which also reaches the uses that are pasted together. If it is ever
 * found where a macro would do harm or nothing, its uses are rewritten one by one instead. */
struct renaming {
    const struct outline *outline;
    const char *prefix;
    bool *is_rewritten; /* It has an item for each of the outline's names. */
    struct copier copier;
};

static void note_word(void *context, struct token word, enum word_role role)
{
    struct renaming *renaming = context;
    const struct token *name = outline_find(renaming->outline, word);
    if (name && (role != WORD_NAME || token_is_among(word, layout_attributes)))
        renaming->is_rewritten[name - renaming->outline->names] = true;
}

static void rewrite_word(void *context, struct token word, enum word_role role)
{
    struct renaming *renaming = context;
    const struct token *name = outline_find(renaming->outline, word);
    if (role == WORD_KEYWORD || !name || !renaming->is_rewritten[name - renaming->outline->names])
        return;
    replace(&renaming->copier, (struct token){.text = word.text}, renaming->prefix);
    fputc('_', renaming->copier.out);
}

static void write_rewritten(FILE *out, const char *text, struct renaming *renaming)
{
    renaming->copier = (struct copier){out, text};
    words_visit(text, rewrite_word, renaming);
    fputs(renaming->copier.done, out);
}

/* The source with its definitions made static. The caller frees the text. */
static char *made_static(const char *source, const struct outline *outline, struct error *error)
{
    char *text = NULL;
    size_t length = 0, next = 0;
    FILE *out = allocated(text_stream_open(&text, &length), error);
    if (!out)
        return NULL;
    struct copier copier = {out, source};
    struct lexer lexer = {source, source + strlen(source), true};
    for (struct token token; (token = token_next(&lexer)).kind;) {
        bool is_static = false;
        for (; next < outline->external_count && outline->externals[next].place.text <= token.text;
             next++) {
            const struct external *external = &outline->externals[next];
            if (!is_static && (is_static = outline_find(outline, external->name) != NULL))
                replace(&copier, external->place, "static ");
        }
        if (token.kind == TOKEN_DIRECTIVE)
            drop_line_mark(&copier, token);
    }
    fprintf(out, "%s\n", copier.done);
    text_stream_close(out, &text);
    return allocated(text, error);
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

static void write_c(FILE *out, const char *text, const char *ending, struct renaming *renaming)
{
    const struct outline *outline = renaming->outline;
    words_visit(text, note_word, renaming);
    for (size_t i = 0; i < outline->name_count; i++)
        if (!renaming->prefix)
            fprintf(out, "#define %2$.*1$s HONE0_OWN(_%2$.*1$s)\n", (int)outline->names[i].length,
                    outline->names[i].text);
        else if (!renaming->is_rewritten[i])
            fprintf(out, "#define %2$.*1$s %3$s_%2$.*1$s\n", (int)outline->names[i].length,
                    outline->names[i].text, renaming->prefix);
    /* What its own pragmas set ends with it too. */
    fputs("#ifndef __clang__\n#pragma GCC push_options\n#endif\n"
          "#pragma GCC diagnostic push\n#pragma pack(push)\n",
          out);
    write_rewritten(out, text, renaming);
    fputs("#pragma pack(pop)\n#pragma GCC diagnostic pop\n"
          "#ifndef __clang__\n#pragma GCC pop_options\n#endif\n",
          out);
    write_rewritten(out, ending, renaming);
    end_macros(out, &outline->macros);
    for (size_t i = 0; i < outline->name_count; i++)
        if (!renaming->is_rewritten[i])
            undefine(out, outline->names[i]);
}

bool isolate_c(FILE *out, const char *source, const char *prefix, const char *ending,
               struct error *error)
{
    struct outline outline = {0};
    struct renaming renaming = {.outline = &outline, .prefix = prefix};
    char *text = NULL;
    bool ok = outline_read(&outline, source, error) &&
              (renaming.is_rewritten =
                   arena_array(&outline.arena, outline.name_count, sizeof(bool), error)) &&
              (text = made_static(source, &outline, error));
    if (ok)
        write_c(out, text, ending, &renaming);
    free(text);
    outline_free(&outline);
    return ok;
}

bool isolate_c_can_share(const char *with_macros, const char *source)
{
    struct outline whole = {0}, bare = {0};
    struct renaming renaming = {.outline = &whole};
    struct error ignored;
    bool can = outline_read(&whole, with_macros, &ignored) &&
               outline_read(&bare, source, &ignored) && whole.name_count == bare.name_count &&
               (renaming.is_rewritten =
                    arena_array(&whole.arena, whole.name_count, sizeof(bool), &ignored));
    if (can)
        words_visit(with_macros, note_word, &renaming);
    for (size_t i = 0; can && i < whole.name_count; i++)
        can = !renaming.is_rewritten[i] && outline_find(&bare, whole.names[i]);
    outline_free(&whole);
    outline_free(&bare);
    return can;
}

bool isolate_end_macros(FILE *out, const char *text, struct error *error)
{
    struct lexer lexer = {text, text + strlen(text), true};
    struct macros macros = {0};
    bool ok = true;
    for (struct token token; ok && (token = token_next(&lexer)).kind;)
        ok = token.kind != TOKEN_DIRECTIVE || macros_read(&macros, token, error);
    end_macros(out, &macros);
    free(macros.items);
    return ok;
}

/* A header must be read outside the namespace, and extern "C" would ignore it. */
bool isolate_cuda(FILE *out, const char *source, const char *prefix, const char *ending,
                  struct error *error)
{
    static const char opening[] = "namespace { namespace %s {";
    prefix = prefix ? prefix : PREFIX_MACRO;
    struct copier copier = {out, source};
    struct lexer lexer = {source, source + strlen(source), true};
    struct macros macros = {0};
    struct token previous = {0};
    bool ok = true;
    fprintf(out, opening, prefix);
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
            fprintf(out, opening, prefix);
        }
        drop_line_mark(&copier, token);
        ok = macros_read(&macros, token, error);
    }
    fprintf(out, "%s\n%s}}\n", copier.done, ending);
    end_macros(out, &macros);
    free(macros.items);
    return ok;
}
