#include "clients/cli/terminal.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <unistr.h>
#include <uniwidth.h>

enum { USUAL_COLUMNS = 80 };

size_t terminal_columns(FILE *file)
{
    struct winsize size;
    const char *type = getenv("TERM");
    if (ioctl(fileno(file), TIOCGWINSZ, &size) != 0 || (type && strcmp(type, "dumb") == 0))
        return 0;
    return size.ws_col > 0 ? size.ws_col : USUAL_COLUMNS;
}

static bool has_colour(FILE *file)
{
    const char *refused = getenv("NO_COLOR");
    return !(refused && *refused) && terminal_columns(file) > 0;
}

static bool is_control(ucs4_t character)
{
    return (character < 0x20 && character != '\n' && character != '\t') ||
           (character >= 0x7f && character < 0xa0);
}

static void put_clean(FILE *file, const char *text)
{
    for (size_t left = strlen(text), length; left > 0; left -= length, text += length) {
        ucs4_t character = 0;
        length = (size_t)u8_mbtouc(&character, (const uint8_t *)text, left);
        if (is_control(character) || character == 0xfffd)
            fputc('?', file);
        else
            fwrite(text, 1, length, file);
    }
}

void say(FILE *file, enum style style, const char *format, ...)
{
    static const char *const codes[] = {
        [STYLE_BOLD] = "1",     [STYLE_DIM] = "2",    [STYLE_GOOD] = "1;32",
        [STYLE_WARNING] = "33", [STYLE_BAD] = "1;31", [STYLE_NAME] = "36"};
    char *text = NULL;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (length < 0)
        return;
    if (file == stderr)
        fflush(stdout); /* so that the two stay in order in a log */
    bool coloured = style != STYLE_PLAIN && length > 0 && has_colour(file);
    if (coloured)
        fprintf(file, "\033[%sm", codes[style]);
    put_clean(file, text);
    if (coloured)
        fputs("\033[0m", file);
    free(text);
}

void say_error(const char *message)
{
    say(stderr, STYLE_BAD, "hone: ");
    say(stderr, STYLE_PLAIN, "%s\n", message);
}

void say_warning(const char *title, const char *message)
{
    say(stderr, STYLE_WARNING, "%s: ", title);
    say(stderr, STYLE_PLAIN, "%s\n", message);
}

size_t terminal_width(const char *text)
{
    size_t width = 0;
    for (size_t left = strlen(text); left > 0;) {
        ucs4_t character = 0;
        size_t length = (size_t)u8_mbtouc(&character, (const uint8_t *)text, left);
        width += is_control(character) ? 1 : (size_t)MAX(uc_width(character, "UTF-8"), 0);
        text += length;
        left -= length;
    }
    return width;
}

/* The bytes up to the end of the line, or to the last space that fits, or else the last comma. */
static size_t line_length(const char *text, size_t room)
{
    size_t length = strcspn(text, "\n");
    if (length <= room)
        return length;
    const char *space = memrchr(text, ' ', room + 1), *comma = memrchr(text, ',', room);
    if (space)
        return (size_t)(space - text);
    return comma ? (size_t)(comma + 1 - text) : strcspn(text, " \n");
}

void say_wrapped(FILE *file, enum style style, const char *text, size_t indent, size_t columns)
{
    for (;;) {
        size_t length = line_length(text, columns > indent ? columns - indent : SIZE_MAX);
        say(file, style, "%.*s", (int)length, text);
        fputc('\n', file);
        text += length + (text[length] == ' ' || text[length] == '\n');
        if (!*text)
            return;
        fprintf(file, "%*s", (int)indent, "");
    }
}
