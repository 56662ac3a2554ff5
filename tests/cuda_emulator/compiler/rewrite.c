#include "tests/cuda_emulator/compiler/rewrite.h"

#include <ctype.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

/* A word, a literal, a directive or one other character, with the space before it. */
struct token {
    const char *space, *start, *end;
};

struct rewriter {
    struct token token;
    FILE *out, *table;
    struct rewritten *result;
    bool is_template, is_extern;     /* of the declaration so far */
    struct token names[MAX_ENTRIES]; /* of the entries, as the source has them */
    int depth;                       /* in braces, but for those of extern "C" */
    bool follows_c;                  /* The last token was "C". */
};

static bool is_word_character(char character)
{
    return isalnum((unsigned char)character) || character == '_';
}

static struct token token_at(const char *space)
{
    const char *start = space + strspn(space, " \t\r\n"), *end = start + (*start != '\0');
    if (*start == '#') {
        end = start + strcspn(start, "\n");
    } else if (*start == '"' || *start == '\'') {
        while (*end && *end != *start)
            end += *end == '\\' && end[1] ? 2 : 1;
        end += *end != '\0';
    } else if (is_word_character(*start)) {
        while (is_word_character(*end) || (isdigit((unsigned char)*start) && *end == '\''))
            end++;
    }
    return (struct token){space, start, end};
}

static int length_of(struct token token)
{
    return (int)(token.end - token.start);
}

static bool is(struct token token, const char *text)
{
    return (size_t)length_of(token) == strlen(text) && !strncmp(token.start, text, strlen(text));
}

static bool is_last(struct token token)
{
    return *token.start == '\0';
}

/* Writes the token, or the replacement if there is one, and moves on. */
static void pass(struct rewriter *rewriter, const char *replacement)
{
    struct token token = rewriter->token;
    fwrite(token.space, 1, (size_t)((replacement ? token.start : token.end) - token.space),
           rewriter->out);
    fputs(replacement ? replacement : "", rewriter->out);
    rewriter->token = token_at(token.end);
}

/* The parenthesis that closes this one. */
static struct token closing(struct token token)
{
    for (int depth = 0; !is_last(token); token = token_at(token.end))
        if ((depth += is(token, "(") - is(token, ")")) == 0)
            break;
    return token;
}

/* extern __shared__ T x[]; becomes static T (*const x) = ...; */
static void rewrite_dynamic_shared(struct rewriter *rewriter)
{
    char text[2 * MAX_NAME_BYTES];
    struct token name = rewriter->token;
    pass(rewriter, "static");
    while (!is_last(rewriter->token) && !is(rewriter->token, ";")) {
        struct token next = token_at(rewriter->token.end);
        if (is(next, "[") && is(token_at(next.end), "]")) {
            name = rewriter->token;
            snprintf(text, sizeof text, "(*const %.*s)", length_of(name), name.start);
            pass(rewriter, text);
            pass(rewriter, "");
            pass(rewriter, "");
        } else {
            pass(rewriter, is(rewriter->token, "__shared__") ? "" : NULL);
        }
    }
    fprintf(rewriter->out, " = (decltype(%.*s))emulator_dynamic_shared()", length_of(name),
            name.start);
}

/* asm("text" : "=r"(x) : "r"(y)) becomes ptx("text", output(x), input(y)). */
static void rewrite_asm(struct rewriter *rewriter)
{
    pass(rewriter, "emulator::ptx");
    while (!is_last(rewriter->token) && !is(rewriter->token, "("))
        pass(rewriter, "");
    const char *end = closing(rewriter->token).start;
    for (int section = 0; rewriter->token.start < end;) {
        struct token next = token_at(rewriter->token.end);
        section += is(rewriter->token, ":");
        if (section > 0 && *rewriter->token.start == '"' && is(next, "(")) {
            pass(rewriter, section == 1 ? ", emulator::output" : ", emulator::input");
            for (const char *stop = closing(next).end; rewriter->token.start < stop;)
                pass(rewriter, NULL);
        } else {
            pass(rewriter, section > 0 && *rewriter->token.start != '#' ? "" : NULL);
        }
    }
}

static void note_kernel(struct rewriter *rewriter)
{
    struct token name = rewriter->token, next = token_at(name.end), bounds = {"", "", ""};
    for (; !is_last(next); name = next, next = token_at(next.end)) {
        if (is(name, "__launch_bounds__"))
            bounds = (struct token){next.end, next.end, closing(next).start};
        if (is(name, "__launch_bounds__") || is(name, "__attribute__"))
            next = closing(next);
        else if (is(next, "("))
            break;
    }
    struct rewritten *result = rewriter->result;
    if (!is(token_at(closing(next).end), "{") || result->entry_count == MAX_ENTRIES)
        return;
    rewriter->names[result->entry_count] = name;
    char *known_as = result->entries[result->entry_count++];
    if (rewriter->is_extern)
        snprintf(known_as, MAX_NAME_BYTES, "%.*s", length_of(name), name.start);
    else
        snprintf(known_as, MAX_NAME_BYTES, "_Z%d%.*sv", length_of(name), length_of(name),
                 name.start);
    fprintf(rewriter->table, "emulator::entry<%.*s>::describe(\"%s\"%s%.*s),\n", length_of(name),
            name.start, known_as, length_of(bounds) ? ", " : "", length_of(bounds), bounds.start);
}

/* A kernel that is a template or in a namespace gets its entry here, without its launch bounds. */
static void note_name(struct rewriter *rewriter)
{
    struct rewritten *result = rewriter->result;
    struct token open = token_at(rewriter->token.end), close = closing(open),
                 name = token_at(open.end);
    size_t index = 0;
    name.end = close.space;
    while (index < result->entry_count &&
           !(rewriter->names[index].start && length_of(rewriter->names[index]) == length_of(name) &&
             strncmp(rewriter->names[index].start, name.start, (size_t)length_of(name)) == 0))
        index++;
    if (index == MAX_ENTRIES || result->named_count == MAX_ENTRIES)
        abort();
    if (index == result->entry_count) {
        rewriter->names[result->entry_count++] = name;
        snprintf(result->entries[index], MAX_NAME_BYTES, "_ZN8emulatedILi%zuEE", index);
        fprintf(rewriter->table,
                "#line %zu \"" NAME_MARK "\"\nemulator::entry<%.*s>::describe(\"%s\"),\n",
                result->named_count + 1, length_of(name), name.start, result->entries[index]);
    }
    result->named[result->named_count++] = index;
    rewriter->token = token_at(close.end);
}

static void read_pragma(struct token token, struct rewritten *result)
{
    static const char prefix[] = "#pragma emulator ";
    if (strncmp(token.start, prefix, strlen(prefix)) == 0) {
        char *end = NULL;
        result->registers = (int)strtol(token.start + strlen(prefix), &end, 10);
        result->spill_bytes = (int)strtol(end, NULL, 10);
    }
}

static void step(struct rewriter *rewriter)
{
    struct token token = rewriter->token;
    rewriter->depth += is(token, "{") && (rewriter->depth > 0 || !rewriter->follows_c);
    rewriter->depth -= is(token, "}") && rewriter->depth > 0;
    rewriter->follows_c = is(token, "\"C\"");
    bool starts_anew = is(token, ";") || is(token, "{") || is(token, "}");
    rewriter->is_template = !starts_anew && (rewriter->is_template || is(token, "template"));
    rewriter->is_extern = !starts_anew && (rewriter->is_extern || is(token, "\"C\""));
    read_pragma(token, rewriter->result);
    if (is(token, "__global__") && !rewriter->is_template && rewriter->depth == 0)
        note_kernel(rewriter);
    if (is(token, NAME_MARK))
        note_name(rewriter);
    else if (is(token, "extern") && is(token_at(token.end), "__shared__"))
        rewrite_dynamic_shared(rewriter);
    else if (is(token, "asm") || is(token, "__asm__"))
        rewrite_asm(rewriter);
    else
        pass(rewriter, NULL);
}

void rewrite(const char *source, int capability, FILE *out, struct rewritten *result)
{
    char *table = NULL;
    size_t table_bytes = 0;
    *result = (struct rewritten){.registers = 32};
    struct rewriter rewriter = {.token = token_at(source),
                                .out = out,
                                .table = open_memstream(&table, &table_bytes),
                                .result = result};
    if (!rewriter.table)
        abort();
    while (!is_last(rewriter.token))
        step(&rewriter);
    fclose(rewriter.table);
    fprintf(out,
            "\nstatic const emulator_entry emulator_entries[] = {\n%s{}};\n"
            "extern const emulator_module_info emulator_module = {%d, %d, emulator_entries};\n",
            table, capability, result->registers);
    free(table);
}
