/* Finding words and directives in a source's text. */
#include <ctype.h>
#include <string.h>

#include "tuner/base/text.h"
#include "tuner/catalog/source.h"

const char *source_directive(const char *line, const char *verb)
{
    line += strspn(line, " \t");
    if (*line != '#')
        return NULL;
    line += 1 + strspn(line + 1, " \t");
    size_t length = strlen(verb);
    if (text_identifier_length(line) != length || strncmp(line, verb, length) != 0)
        return NULL;
    return line + length + strspn(line + length, " \t");
}

bool source_mentions(const char *source, const char *word)
{
    for (const char *at = source; (at = strstr(at, word)); at++) {
        bool starts_word = at == source || !(isalnum((unsigned char)at[-1]) || at[-1] == '_');
        if (starts_word && text_identifier_length(at) == strlen(word))
            return true;
    }
    return false;
}

bool source_has_directive(const char *source, const char *verb, const char *word)
{
    for (const char *at = source; (at = strchr(at, '#')); at++) {
        const char *name = source_directive(at, verb);
        if (name && text_identifier_length(name) == strlen(word) &&
            strncmp(name, word, strlen(word)) == 0)
            return true;
    }
    return false;
}

void source_entry_name(const char *entry, char *name)
{
    const char *start = entry + strcspn(entry, "<");
    while (start > entry && start[-1] != ':')
        start--;
    text_format(name, NAME_SIZE, "%.*s", (int)text_identifier_length(start), start);
}

bool source_mentions_entry(const char *source, const char *entry)
{
    char name[NAME_SIZE];
    source_entry_name(entry, name);
    for (const char *at = source; *name && (at = strcasestr(at, name)); at++) {
        const char *next = at + strlen(name) + strspn(at + strlen(name), " \t\r\n&");
        bool starts_word = at == source || !(isalnum((unsigned char)at[-1]) || at[-1] == '_');
        if (starts_word && *next && strchr("(<\"'", *next))
            return true;
    }
    return false;
}

bool source_declares(const char *source, const char *word)
{
    static const char *const types[] = {"int",   "long",    "unsigned", "_t",      "auto",
                                        "float", "double",  "char",     "void",    "bool",
                                        "::",    "integer", "class",    "typename"};
    for (const char *at = source; (at = strstr(at, word)); at++) {
        const char *end = at;
        while (end > source && strchr(" \t*&", end[-1]))
            end--;
        if (text_identifier_length(at) != strlen(word) || end == at || end - source < 2)
            continue;
        if (end[-1] == '>' && !isspace((unsigned char)end[-2])) /* That ends a template's type. */
            return true;
        for (size_t i = 0; i < LENGTH(types); i++)
            if ((size_t)(end - source) >= strlen(types[i]) &&
                strncmp(end - strlen(types[i]), types[i], strlen(types[i])) == 0)
                return true;
    }
    return false;
}
