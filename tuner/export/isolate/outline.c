#include "tuner/export/isolate/outline.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_IF_DEPTH = 64, MAX_MACRO_DEPTH = 32, MAX_EXPANDED_BYTES = 16 << 20 };

/* Words whose brackets are no parameter list. */
static const char *const annotations[] = {
    "__attribute__", "__attribute", "__asm__", "__asm",   "asm",     "__typeof__",     "__typeof",
    "typeof",        "_Alignas",    "alignas", "_Pragma", "_Atomic", "_Static_assert", NULL};
static const char *const aggregates[] = {"struct", "union", "enum", NULL};

struct declarator {
    struct token name; /* Until `is_named` is set, this is the latest word. */
    bool is_named, is_function, is_initialized;
};

/* How far one declaration has been read. */
struct progress {
    bool has_begun, is_internal, is_extern;
    /* Where `static` would go. It has no text if it lies inside a macro. */
    struct token place;
    struct declarator declarator;
    /* These hold `struct` and its tag, while those are the latest words. */
    struct token aggregate, tag;
    size_t members; /* The number of open bodies of structs. */
    bool in_enum, expects_constant;
    size_t skipped; /* The number of open brackets whose insides do not matter. */
    bool in_function, in_annotation;
    bool is_undecided; /* The last bracket may hold parameters, or a pointer's name. */
};

struct outline_reader {
    struct outline *outline;
    struct error *error;
    struct progress now;
    /* Where the next token is in the source, or NULL inside a macro. */
    const char *place;
    struct {
        struct progress progress;
        size_t macro_count;
    } ifs[MAX_IF_DEPTH];
    size_t if_depth, expanded_bytes;
};

static bool add_name(struct outline_reader *reader, struct token name)
{
    struct outline *outline = reader->outline;
    return array_append(&outline->names, &outline->name_count, name, reader->error);
}

static bool add_external(struct outline_reader *reader, struct external external)
{
    struct outline *outline = reader->outline;
    return array_append(&outline->externals, &outline->external_count, external, reader->error);
}

static bool end_declarator(struct outline_reader *reader)
{
    struct progress *now = &reader->now;
    struct declarator declarator = now->declarator;
    now->declarator = (struct declarator){0};
    if (!declarator.name.kind)
        return true;
    bool defines = now->is_internal || now->in_function || declarator.is_initialized ||
                   (!declarator.is_function && !now->is_extern);
    return (!defines || add_name(reader, declarator.name)) &&
           (now->is_internal || !now->place.text ||
            add_external(reader, (struct external){declarator.name, now->place}));
}

static bool end_declaration(struct outline_reader *reader)
{
    bool ok = end_declarator(reader);
    reader->now = (struct progress){0};
    return ok;
}

static bool skip(struct outline_reader *reader, char mark)
{
    struct progress *now = &reader->now;
    now->skipped += mark == '(' || mark == '[' || mark == '{';
    now->skipped -= mark == ')' || mark == ']' || mark == '}';
    return now->skipped || !now->in_function || end_declaration(reader);
}

static bool read_word(struct outline_reader *reader, struct token word)
{
    struct progress *now = &reader->now;
    if ((now->in_annotation = token_is_among(word, annotations)))
        return true;
    if (now->aggregate.kind && !now->tag.kind) {
        now->tag = word;
        return true;
    }
    now->aggregate = now->tag = (struct token){0};
    if (now->expects_constant) {
        now->expects_constant = false;
        return add_name(reader, word);
    }
    if (token_is_among(word, aggregates))
        now->aggregate = word;
    if (now->members || now->in_enum || now->declarator.is_named)
        return true;
    now->is_internal |= token_is(word, "static") || token_is(word, "typedef");
    if (token_is(word, "extern")) {
        now->is_extern = true;
        now->place =
            (struct token){TOKEN_WORD, reader->place == word.text ? word.text : NULL, word.length};
    }
    now->declarator.name = now->aggregate.kind ? (struct token){0} : word;
    return true;
}

static bool open_brace(struct outline_reader *reader, struct token aggregate, struct token tag)
{
    struct progress *now = &reader->now;
    if (!aggregate.kind) {
        now->in_function = !now->declarator.is_initialized && !now->members && !now->in_enum;
        return skip(reader, '{');
    }
    if (token_is(aggregate, "enum"))
        now->in_enum = now->expects_constant = true;
    else
        now->members++;
    return !tag.kind || add_name(reader, tag);
}

/* Inside the body of a struct or an enum. */
static bool read_inner_mark(struct outline_reader *reader, char mark)
{
    struct progress *now = &reader->now;
    now->expects_constant = now->in_enum && mark == ',';
    if (mark == '}' && now->in_enum)
        now->in_enum = false;
    else if (mark == '}')
        now->members--;
    return (mark != '(' && mark != '[') || skip(reader, mark);
}

static bool read_mark(struct outline_reader *reader, char mark)
{
    struct progress *now = &reader->now;
    struct declarator *declarator = &now->declarator;
    bool opens_annotation = now->in_annotation && mark == '(';
    now->in_annotation = false;
    if (opens_annotation)
        return skip(reader, mark);
    struct token aggregate = now->aggregate, tag = now->tag;
    now->aggregate = now->tag = (struct token){0};
    if (mark == '{')
        return open_brace(reader, aggregate, tag);
    if (now->members || now->in_enum)
        return read_inner_mark(reader, mark);
    if (mark == ';' || mark == ',')
        return mark == ';' ? end_declaration(reader) : end_declarator(reader);
    if (mark == '(' && !declarator->is_named) {
        now->is_undecided = true;
        return true;
    }
    declarator->is_initialized |= mark == '=';
    declarator->is_named |= mark == '=' || mark == '[' || mark == ')';
    return (mark != '(' && mark != '[') || skip(reader, mark);
}

static bool read_token(struct outline_reader *reader, struct token token)
{
    struct progress *now = &reader->now;
    char mark = (char)(token.kind == TOKEN_OTHER ? *token.text : '\0');
    if (now->is_undecided && mark != '*') {
        now->declarator.is_named = now->declarator.is_function = true;
        now->skipped = 1;
    }
    now->is_undecided = false;
    if (now->skipped)
        return skip(reader, mark);
    if (!now->has_begun && !token_is(token, "_Pragma") && !now->in_annotation) {
        now->has_begun = true;
        now->place = (struct token){TOKEN_OTHER, reader->place, 0};
    }
    return token.kind == TOKEN_WORD ? read_word(reader, token) : read_mark(reader, mark);
}

/* `#pragma omp declare reduction(NAME : ...)` defines a name too. */
static bool read_pragma(struct outline_reader *reader, struct lexer rest)
{
    static const char *const opening[] = {"omp", "declare", "reduction", "(", NULL};
    for (const char *const *word = opening; *word; word++)
        if (!token_is(token_next(&rest), *word))
            return true;
    struct token name = token_next(&rest);
    return name.kind != TOKEN_WORD || add_name(reader, name);
}

/* Each branch is read from where its #if was, as two of them may open the same function. */
static bool read_directive(struct outline_reader *reader, struct token directive)
{
    struct macros *macros = &reader->outline->macros;
    struct lexer rest = token_directive(directive);
    struct token verb = token_next(&rest);
    bool ends = token_is(verb, "endif");
    if (token_is(verb, "pragma"))
        return read_pragma(reader, rest);
    if (token_is(verb, "if") || token_is(verb, "ifdef") || token_is(verb, "ifndef")) {
        if (reader->if_depth == MAX_IF_DEPTH)
            return fail(reader->error, ERROR_LIMIT, NULL,
                        "its #if lines are nested more than %d deep: flatten them", MAX_IF_DEPTH);
        reader->ifs[reader->if_depth].progress = reader->now;
        reader->ifs[reader->if_depth++].macro_count = macros->count;
    } else if (reader->if_depth && (ends || token_is(verb, "else") || token_is(verb, "elif"))) {
        for (size_t i = reader->ifs[reader->if_depth - 1].macro_count; i < macros->count; i++)
            macros->items[i].hidden_at = ends ? 0 : reader->if_depth;
        if (ends)
            reader->if_depth--;
        else
            reader->now = reader->ifs[reader->if_depth - 1].progress;
    }
    return macros_read(macros, directive, reader->error);
}

static bool read_text(struct outline_reader *reader, struct lexer lexer, size_t depth);

static bool read_expansion(struct outline_reader *reader, struct macro *macro, struct lexer *after,
                           size_t depth)
{
    const char *text = macro_expand(macro, after, &reader->outline->arena, reader->error);
    if (!text)
        return false;
    reader->expanded_bytes += strlen(text) + sizeof *macro;
    if (depth == MAX_MACRO_DEPTH || reader->expanded_bytes > MAX_EXPANDED_BYTES)
        return fail(reader->error, ERROR_LIMIT, NULL,
                    "the macro %.*s expands too far at file scope: write its declarations out",
                    (int)macro->name.length, macro->name.text);
    macro->is_expanding = true;
    bool ok = read_text(reader, (struct lexer){text, text + strlen(text), false}, depth + 1);
    macro->is_expanding = false;
    return ok;
}

static bool read_text(struct outline_reader *reader, struct lexer lexer, size_t depth)
{
    bool ok = true;
    for (struct token token; ok && (token = token_next(&lexer)).kind;) {
        struct macro *macro = token.kind == TOKEN_WORD && !reader->now.skipped
                                  ? macros_find(&reader->outline->macros, token, lexer)
                                  : NULL;
        if (depth == 0)
            reader->place = token.text;
        if (macro) {
            ok = read_expansion(reader, macro, &lexer, depth);
        } else if (!reader->now.skipped && token_is(token, "[") &&
                   token_is(token_peek(lexer), "[")) {
            reader->now.skipped = 1; /* This opens an attribute. */
        } else {
            ok = (token.kind == TOKEN_DIRECTIVE ? read_directive : read_token)(reader, token);
            reader->place = NULL;
        }
    }
    return ok;
}

static int by_name(const void *a, const void *b)
{
    return token_compare(*(const struct token *)a, *(const struct token *)b);
}

static int by_place(const void *a, const void *b)
{
    const struct external *x = a, *y = b;
    return (x->place.text > y->place.text) - (x->place.text < y->place.text);
}

bool outline_read(struct outline *outline, const char *source, struct error *error)
{
    struct outline_reader reader = {.outline = outline, .error = error};
    if (!read_text(&reader, (struct lexer){source, source + strlen(source), true}, 0))
        return false;
    if (outline->externals)
        qsort(outline->externals, outline->external_count, sizeof *outline->externals, by_place);
    if (!outline->names)
        return true;
    qsort(outline->names, outline->name_count, sizeof *outline->names, by_name);
    size_t kept = 1;
    for (size_t i = 1; i < outline->name_count; i++)
        if (token_compare(outline->names[i], outline->names[kept - 1]) != 0)
            outline->names[kept++] = outline->names[i];
    outline->name_count = kept;
    return true;
}

void outline_free(struct outline *outline)
{
    free(outline->names);
    free(outline->externals);
    free(outline->macros.items);
    arena_free(&outline->arena);
}

const struct token *outline_find(const struct outline *outline, struct token name)
{
    return outline->names
               ? bsearch(&name, outline->names, outline->name_count, sizeof name, by_name)
               : NULL;
}
