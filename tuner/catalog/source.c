#include "tuner/catalog/source.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tuner/base/file.h"
#include "tuner/base/language.h"
#include "tuner/base/spelling.h"
#include "tuner/base/text.h"
#include "tuner/confine/flags.h"

enum { MAX_FILES = 1024, MAX_SOURCE_BYTES = 4 << 20, MAX_NAME_BYTES = 255 };

#define ONCE_MACRO "HONE_ONCE_%zu"

/* Tells files apart: an entry of the manifest's "files", or a file on the disk. */
struct identity {
    const cJSON *carried;
    dev_t device;
    ino_t inode;
};

struct file {
    char path[PATH_MAX]; /* empty if there is no such file */
    struct identity identity;
    bool is_from_flags; /* It was found in one of the flags' folders, or beside such a file. */
};

/* One inclusion of a file. A header without a guard may have several. */
struct copy {
    struct identity identity;
    bool is_open;
    bool says_once;   /* It has #pragma once, if only in a branch of an #if. */
    bool is_in_force; /* The branch that its #pragma once is in has not ended. */
    size_t depth;     /* of that branch */
};

struct expansion {
    const struct source_places *places;
    FILE *out;
    struct error *error;
    struct copy copies[MAX_FILES];
    size_t copy_count;
    size_t depth; /* of the #ifs that are open */
    bool has_used_flags, needs_compiler;
};

static bool expand(struct expansion *expansion, const struct file *file);

bool source_name_is_plain(const char *name)
{
    for (const char *at = name; *at; at++)
        if (iscntrl((unsigned char)*at) || *at == '\\' || *at == '"')
            return false;
    for (const char *part = name;; part++) {
        size_t length = strcspn(part, "/");
        if (length <= 2 && strspn(part, ".") == length)
            return false;
        part += length;
        if (!*part)
            return part - name <= MAX_NAME_BYTES;
    }
}

/* Works out the parts "." and ".." in place. False if the path leaves the folder it starts in. */
static bool simplify(char *path)
{
    char parts[PATH_MAX], *rest = parts;
    text_copy(parts, sizeof parts, path);
    *path = '\0';
    for (const char *part; (part = strsep(&rest, "/"));) {
        char *slash = strrchr(path, '/');
        if (strcmp(part, "..") == 0 && !*path)
            return false;
        if (strcmp(part, "..") == 0)
            *(slash ? slash : path) = '\0';
        else if (*part && strcmp(part, ".") != 0)
            text_append(path, PATH_MAX, "%s%s", *path ? "/" : "", part);
        else if (part == parts && !*part && rest)
            return false;
    }
    return true;
}

static bool is_on_disk(struct file *file)
{
    struct stat status;
    if (stat(file->path, &status) != 0)
        return false;
    file->identity = (struct identity){.device = status.st_dev, .inode = status.st_ino};
    return S_ISREG(status.st_mode); /* Reading a pipe would wait for ever. */
}

static bool is_carried(const struct source_places *places, struct file *file)
{
    file->identity =
        (struct identity){.carried = cJSON_GetObjectItemCaseSensitive(places->files, file->path)};
    return cJSON_IsString(file->identity.carried);
}

static bool is_built_in(const struct source_places *places, const char *name, struct file *file)
{
    while (strncmp(name, "../", 3) == 0)
        name += 3;
    return places->built_in && source_name_is_plain(name) &&
           text_format(file->path, sizeof file->path, "%s/%s", places->built_in, name) &&
           is_on_disk(file);
}

static bool may_read(const struct source_places *places, const struct file *file)
{
    return !places->readable || readable_has(places->readable, file->path);
}

/* Looks where the compiler would. A header that it finds under /usr belongs to the system. */
static bool is_in_flags_folder(const struct source_places *places, const char *name, bool is_quoted,
                               struct file *file)
{
    static const char *const options[][2] = {{"-iquote", "-iquote"}, {"-I", "--include-path="}};
    for (size_t pass = !is_quoted; places->flags && *name != '/' && pass < LENGTH(options); pass++)
        for (const char *const *flag = places->flags; *flag; flag++) {
            const char *folder = flags_operand(*flag, options[pass][0]);
            folder = folder ? folder : flags_operand(*flag, options[pass][1]);
            if (folder && *folder == '/' &&
                text_format(file->path, sizeof file->path, "%s/%s", folder, name) &&
                is_on_disk(file))
                return strncmp(folder, "/usr/", strlen("/usr/")) != 0 && may_read(places, file);
        }
    return false;
}

/* In an upload, a relative -I names a folder among its files. */
static bool is_in_carried_folder(const struct source_places *places, const char *name,
                                 struct file *file)
{
    for (const char *const *flag = places->flags; places->files && flag && *flag; flag++) {
        const char *folder = flags_operand(*flag, "-I");
        if (folder && *folder != '/' &&
            text_format(file->path, sizeof file->path, "%s/%s", folder, name) &&
            simplify(file->path) && is_carried(places, file))
            return true;
    }
    return false;
}

static bool find_header(struct expansion *expansion, const struct file *includer, const char *name,
                        bool is_quoted, struct file *header)
{
    const struct source_places *places = expansion->places;
    if (!path_beside(header->path, includer->path, name, expansion->error))
        return false;
    bool leaves = is_quoted && includer->identity.carried && !simplify(header->path);
    header->is_from_flags = includer->is_from_flags;
    if (is_quoted &&
        (includer->identity.carried ? !leaves && is_carried(places, header) : is_on_disk(header))) {
        expansion->needs_compiler |= header->is_from_flags && !may_read(places, header);
        return true;
    }
    if (!includer->is_from_flags && is_in_carried_folder(places, name, header))
        return true;
    if (is_quoted && !includer->is_from_flags && is_built_in(places, name, header))
        return true;
    if ((header->is_from_flags = is_in_flags_folder(places, name, is_quoted, header)))
        return expansion->has_used_flags = true;
    header->path[0] = '\0';
    return !leaves || fail(expansion->error, ERROR_INVALID, NULL,
                           "%s includes \"%s\", which is outside its folder: add that header to "
                           "\"files\", and include it by its name there",
                           includer->path, name);
}

static bool find_source(const struct expansion *expansion, const char *path, struct file *file)
{
    text_copy(file->path, sizeof file->path, path);
    if (!expansion->places->files && access(path, R_OK) != 0)
        return fail_errno(expansion->error, "cannot read %s", path);
    if (!expansion->places->files)
        return is_on_disk(file) ||
               fail(expansion->error, ERROR_INVALID, NULL, "%s is not a file", path);
    if (simplify(file->path) && is_carried(expansion->places, file))
        return true;
    struct spelling spelling = {.word = path};
    for (const cJSON *item = expansion->places->files->child; item; item = item->next)
        spelling_offer(&spelling, item->string);
    return fail(expansion->error, ERROR_INVALID, NULL, "\"%.255s\" is not among \"files\" (%s)",
                path, spelling.known);
}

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

/* The length of "#pragma unroll" or "#pragma GCC unroll", if the count after it has a name. */
static size_t unroll_length(const char *line)
{
    int length = 0;
    if (sscanf(line, " # pragma unroll%n", &length) != 0 ||
        (length == 0 && sscanf(line, " # pragma GCC unroll%n", &length) != 0))
        return 0;
    const char *count = line + length, *name = count + strspn(count, " \t(*+-0123456789");
    bool is_whole = !strchr(count, '\\') && !ends_in_comment(count, false);
    return is_whole && name > count && text_identifier_length(name) > 0 ? (size_t)length : 0;
}

/* Neither GCC nor nvcc expands macros in these pragmas, though the count is the commonest of knobs.
 * As the argument of a macro it is expanded. */
static void write_unroll(FILE *out, const char *line, size_t number, const char *path)
{
    size_t length = unroll_length(line);
    fprintf(out,
            "#define HONE_PRAGMA(hone_text) _Pragma(#hone_text)\n"
            "#define HONE_UNROLL(hone_count) HONE_PRAGMA(%sunroll (hone_count))\n"
            "#define HONE_COUNT %s\n",
            memchr(line, 'G', length) ? "GCC " : "", line + length);
    mark_line(out, number, path);
    fputs("HONE_UNROLL(HONE_COUNT)\n#undef HONE_UNROLL\n#undef HONE_COUNT\n", out);
    mark_line(out, number + 1, path);
}

/* No condition is worked out. It is enough to know where each branch ends. */
static void follow_branches(struct expansion *expansion, const char *line)
{
    char verb[16];
    if (sscanf(line, " # %15[a-zA-Z0-9_]", verb) != 1)
        return;
    bool ends_all = strcmp(verb, "endif") == 0;
    expansion->depth += source_mentions("if ifdef ifndef", verb);
    if (expansion->depth == 0 || !(ends_all || source_mentions("else elif elifdef elifndef", verb)))
        return;
    for (size_t i = 0; i < expansion->copy_count; i++)
        expansion->copies[i].is_in_force &= expansion->copies[i].depth < expansion->depth;
    expansion->depth -= ends_all;
}

/* Writes in the header that an #include names. `*rest` is moved past the name if it was found. */
static bool include(struct expansion *expansion, const struct file *file, size_t number,
                    const char *operand, const char **rest)
{
    char name[MAX_NAME_BYTES + 1];
    int length = 0;
    struct file header;
    bool is_quoted = *operand != '<';
    if (sscanf(operand, is_quoted ? "%*1[\"']%255[^\"']%*1[\"']%n" : "<%255[^>]>%n", name,
               &length) != 1 ||
        length == 0) {
        expansion->needs_compiler = true;
        return true;
    }
    if (!find_header(expansion, file, name, is_quoted, &header))
        return false;
    if (!*header.path)
        return true;
    if (!expand(expansion, &header))
        return false;
    mark_line(expansion->out, number, file->path);
    *rest = operand + length;
    return true;
}

/* Returns the name, in its quotes, if the line is Fortran's own INCLUDE, and otherwise NULL. */
static const char *fortran_include(const char *line)
{
    line += strspn(line, " \t");
    if (strncasecmp(line, "include", strlen("include")) != 0)
        return NULL;
    line += strlen("include") + strspn(line + strlen("include"), " \t");
    return *line == '\'' || *line == '"' ? line : NULL;
}

/* The preprocessor does not know Fortran's comments. It would take a slash and a star in one for
 * the start of C's, and join the next line to one that ends in a backslash. */
static void disarm_fortran_comment(char *line, enum language language)
{
    char quote = '\0';
    bool is_comment = language == LANGUAGE_FIXED_FORTRAN && *line && strchr("cC*", *line);
    for (char *at = line; *at && *line != '#'; at++) {
        if (is_comment && (*at == '\\' || strncmp(at, "/*", 2) == 0))
            *at = '|';
        else if (!is_comment && (quote ? *at == quote : *at == '"' || *at == '\''))
            quote = (char)(quote ? '\0' : *at);
        is_comment |= !quote && *at == '!';
    }
}

/* `first` numbers the file's first copy, and so its macro for #pragma once. */
static bool expand_lines(struct expansion *expansion, const struct file *file, char *text,
                         struct copy *copy, size_t first)
{
    bool in_comment = false;
    size_t number = 1;
    mark_line(expansion->out, number, file->path);
    enum language language = LANGUAGE_C;
    language_of_file(file->path, &language, &(struct error){0});
    for (char *line; (line = strsep(&text, "\n")); number++) {
        if (language_is_fortran(language))
            disarm_fortran_comment(line, language);
        const char *code = in_comment ? "" : line, *rest = line;
        const char *header = source_directive(code, "include");
        const char *pragma = source_directive(code, "pragma");
        header = header || in_comment ? header : fortran_include(line);
        if (unroll_length(code) > 0) {
            write_unroll(expansion->out, line, number, file->path);
            continue;
        }
        if (header && !include(expansion, file, number, header, &rest))
            return false;
        if (pragma && strncmp(pragma, "once", strlen("once")) == 0) {
            *copy = (struct copy){file->identity, true, true, true, expansion->depth};
            if (expansion->depth > 0)
                fprintf(expansion->out, "#define " ONCE_MACRO, first);
            rest = pragma + strlen("once");
        }
        expansion->needs_compiler |=
            file->is_from_flags &&
            (source_directive(code, "include_next") || strstr(code, "__has_include") ||
             strstr(code, "_Pragma(\"once"));
        follow_branches(expansion, code);
        fprintf(expansion->out, "%s\n", rest);
        in_comment = ends_in_comment(line, in_comment);
    }
    return true;
}

static bool is_secret(const struct source_places *places, const char *path)
{
    char real[PATH_MAX];
    if (!places->secrets || !realpath(path, real))
        return places->secrets != NULL;
    *strrchr(real, '/') = '\0';
    return strcmp(real, places->secrets) == 0;
}

/* Returns the file's text, which the caller frees. */
static char *read_text(const struct source_places *places, const struct file *file,
                       struct error *error)
{
    static const char mark[] = "\xef\xbb\xbf";
    if (file->identity.carried) {
        const char *text = file->identity.carried->valuestring;
        return allocated(strdup(text + (strncmp(text, mark, 3) == 0 ? 3 : 0)), error);
    }
    if (is_secret(places, file->path)) {
        error_set(error, ERROR_INVALID, NULL, "%s is in the state folder, which no source may read",
                  file->path);
        return NULL;
    }
    size_t length = 0;
    char *text = file_read(file->path, MAX_SOURCE_BYTES, &length, error);
    if (!text || strlen(text) == length)
        return text;
    free(text);
    error_set(error, ERROR_INVALID, NULL, "%s has NUL bytes: save it as UTF-8 text", file->path);
    return NULL;
}

static bool identity_equal(const struct identity *a, const struct identity *b)
{
    return a->carried == b->carried && a->device == b->device && a->inode == b->inode;
}

/* A header whose #pragma once may not have been reached is written in again, under an #ifndef. */
static bool expand(struct expansion *expansion, const struct file *file)
{
    size_t first = expansion->copy_count;
    for (size_t i = expansion->copy_count; i-- > 0;) {
        const struct copy *earlier = &expansion->copies[i];
        if (!identity_equal(&earlier->identity, &file->identity))
            continue;
        expansion->needs_compiler |= file->is_from_flags && earlier->is_open && !earlier->says_once;
        if (earlier->is_open || earlier->is_in_force)
            return true;
        first = i;
    }
    if (expansion->needs_compiler && expansion->has_used_flags)
        return true; /* This text will not be used. */
    if (expansion->copy_count == MAX_FILES || ftell(expansion->out) > MAX_SOURCE_BYTES)
        return fail(expansion->error, ERROR_LIMIT, NULL,
                    "a source may include at most %d files and %s", MAX_FILES,
                    text_bytes(MAX_SOURCE_BYTES).text);
    char *text = read_text(expansion->places, file, expansion->error);
    if (!text)
        return false;
    struct copy *copy = &expansion->copies[expansion->copy_count++];
    *copy = (struct copy){file->identity, .is_open = true};
    bool is_guarded = expansion->copies[first].says_once;
    if (is_guarded)
        fprintf(expansion->out, "#ifndef " ONCE_MACRO "\n", first);
    bool ok = expand_lines(expansion, file, text, copy, first);
    fputs(is_guarded ? "#endif\n" : "", expansion->out);
    copy->is_open = false;
    free(text);
    return ok;
}

const char *source_load(struct arena *arena, const char *path, const struct source_places *places,
                        struct error *error)
{
    char *text = NULL;
    size_t length = 0;
    struct file file = {0};
    struct expansion expansion = {places, text_stream_open(&text, &length), .error = error};
    if (!allocated(expansion.out, error))
        return NULL;
    bool ok = find_source(&expansion, path, &file) && expand(&expansion, &file);
    if (!text_stream_close(expansion.out, &text) && ok)
        ok = fail_memory(error);
    const char *source = NULL;
    struct source_places without_flags = *places;
    without_flags.flags = NULL;
    if (expansion.has_used_flags && (ok ? expansion.needs_compiler : !error->is_shortage))
        source = source_load(arena, path, &without_flags, error);
    else if (ok)
        source = arena_text(arena, text, error);
    free(text);
    return source;
}
