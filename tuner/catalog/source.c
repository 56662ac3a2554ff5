#include "tuner/catalog/source.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "tuner/base/file.h"
#include "tuner/base/text.h"

enum { MAX_FILES = 256, MAX_SOURCE_BYTES = 4 << 20 };

struct expansion {
    FILE *out;
    struct error *error;
    struct {
        dev_t device;
        ino_t inode;
        bool open; /* it is being written in now */
        bool once; /* it said #pragma once */
    } files[MAX_FILES];
    size_t file_count;
};

static bool expand(struct expansion *expansion, const char *path);

static void mark_line(FILE *out, size_t line, const char *path)
{
    const char *name = basename(path);
    fprintf(out, "#line %zu \"%.*s\"\n", line, (int)strcspn(name, "\"\\\n"), name);
}

/* Whether a block comment is open at the end of the line. */
static bool ends_in_comment(const char *line, bool in_comment)
{
    char quote = '\0';
    for (const char *at = line; *at; at++) {
        if (quote && *at == '\\' && at[1]) {
            at++;
        } else if (!in_comment && (quote ? *at == quote : *at == '"' || *at == '\'')) {
            quote = (char)(quote ? '\0' : *at);
        } else if (!quote && strncmp(at, in_comment ? "*/" : "/*", 2) == 0) {
            in_comment = !in_comment;
            at++;
        } else if (!quote && !in_comment && strncmp(at, "//", 2) == 0) {
            break;
        }
    }
    return in_comment;
}

static bool expand_lines(struct expansion *expansion, const char *path, char *text, bool *once)
{
    bool in_comment = false;
    size_t number = 1;
    mark_line(expansion->out, number, path);
    for (const char *line; (line = strsep(&text, "\n")); number++) {
        char name[256], included[PATH_MAX];
        int end = 0, pragma_end = 0;
        struct stat status;
        if (!in_comment && sscanf(line, " # include \"%255[^\"]\"%n", name, &end) == 1 &&
            path_beside(included, path, name, expansion->error) && stat(included, &status) == 0) {
            if (!expand(expansion, included))
                return false;
            mark_line(expansion->out, number, path);
        } else if (!in_comment && sscanf(line, " # pragma once%n", &pragma_end) == 0 &&
                   pragma_end) {
            end = pragma_end;
            *once = true;
        } else {
            end = 0;
        }
        fprintf(expansion->out, "%s\n", line + end);
        in_comment = ends_in_comment(line, in_comment);
    }
    return true;
}

static bool expand(struct expansion *expansion, const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return fail_errno(expansion->error, "cannot read %s", path);
    for (size_t i = 0; i < expansion->file_count; i++)
        if (expansion->files[i].device == status.st_dev &&
            expansion->files[i].inode == status.st_ino &&
            (expansion->files[i].open || expansion->files[i].once))
            return true;
    if (expansion->file_count == MAX_FILES || ftell(expansion->out) > MAX_SOURCE_BYTES)
        return fail(expansion->error, ERROR_LIMIT, NULL,
                    "a source may include at most %d files and %s", MAX_FILES,
                    text_bytes(MAX_SOURCE_BYTES).text);
    size_t length = 0;
    char *text = file_read(path, MAX_SOURCE_BYTES, &length, expansion->error);
    if (!text)
        return false;
    size_t index = expansion->file_count++;
    expansion->files[index].device = status.st_dev;
    expansion->files[index].inode = status.st_ino;
    expansion->files[index].open = true;
    bool ok = strlen(text) == length
                  ? expand_lines(expansion, path, text, &expansion->files[index].once)
                  : fail(expansion->error, ERROR_INVALID, NULL,
                         "%s has NUL bytes: save it as UTF-8 text", path);
    expansion->files[index].open = false;
    free(text);
    return ok;
}

const char *source_load(struct arena *arena, const char *path, struct error *error)
{
    char *text = NULL;
    size_t length = 0;
    struct expansion expansion = {.out = open_memstream(&text, &length), .error = error};
    if (!allocated(expansion.out, error))
        return NULL;
    bool ok = expand(&expansion, path);
    if (!text_stream_close(expansion.out, &text) && ok)
        ok = fail_memory(error);
    const char *source = ok ? arena_text(arena, text, error) : NULL;
    free(text);
    return source;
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
