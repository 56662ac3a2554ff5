#include "tuner/base/text.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

__attribute__((format(printf, 3, 0))) static bool print(char *to, size_t size, const char *format,
                                                        va_list arguments)
{
    int length = vsnprintf(to, size, format, arguments);
    return length >= 0 && (size_t)length < size;
}

bool text_copy(char *to, size_t size, const char *from)
{
    size_t length = strnlen(from, size - 1);
    memcpy(to, from, length);
    to[length] = '\0';
    return from[length] == '\0';
}

bool text_format(char *to, size_t size, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    bool whole = print(to, size, format, arguments);
    va_end(arguments);
    return whole;
}

bool text_append(char *to, size_t size, const char *format, ...)
{
    size_t used = strlen(to);
    va_list arguments;
    va_start(arguments, format);
    bool whole = print(to + used, size - used, format, arguments);
    va_end(arguments);
    return whole;
}

struct text_sink {
    char **text;
    size_t *length, room;
};

static ssize_t sink_write(void *context, const char *data, size_t size)
{
    struct text_sink *sink = context;
    size_t length = *sink->length + size;
    if (length >= sink->room) {
        size_t room = length + 1 + sink->room;
        char *grown = realloc(*sink->text, room);
        if (!grown)
            return 0;
        *sink->text = grown;
        sink->room = room;
    }
    *(char *)mempcpy(*sink->text + *sink->length, data, size) = '\0';
    *sink->length = length;
    return (ssize_t)size;
}

/* Only for ftell. */
static int sink_seek(void *context, off64_t *offset, int whence)
{
    if (*offset != 0 || whence == SEEK_SET)
        return -1;
    const struct text_sink *sink = context;
    *offset = (off64_t)*sink->length;
    return 0;
}

static int sink_close(void *context)
{
    sink_write(context, "", 0); /* an empty text has its NUL too */
    free(context);
    return 0;
}

FILE *text_stream_open(char **text, size_t *length)
{
    *text = NULL;
    *length = 0;
    struct text_sink *sink = malloc(sizeof *sink);
    if (!sink)
        return NULL;
    *sink = (struct text_sink){text, length, 0};
    FILE *stream =
        fopencookie(sink, "w", (cookie_io_functions_t){NULL, sink_write, sink_seek, sink_close});
    if (!stream)
        free(sink);
    return stream;
}

bool text_stream_close(FILE *stream, char **text)
{
    bool written = !ferror(stream);
    if (fclose(stream) != 0 || !written) {
        free(*text);
        *text = NULL;
    }
    return *text != NULL;
}

char *text_trim(char *text)
{
    while (isspace((unsigned char)*text))
        text++;
    for (char *end = text + strlen(text); end > text && isspace((unsigned char)end[-1]); end--)
        end[-1] = '\0';
    return text;
}

size_t text_identifier_length(const char *text)
{
    if (isdigit((unsigned char)*text))
        return 0;
    size_t length = 0;
    while (isalnum((unsigned char)text[length]) || text[length] == '_')
        length++;
    return length;
}

bool text_is_name(const char *text)
{
    size_t length = text_identifier_length(text);
    return length > 0 && length < NAME_SIZE && text[length] == '\0';
}

bool text_is_among(const char *text, const char *const *texts)
{
    while (*texts && strcmp(*texts, text) != 0)
        texts++;
    return *texts != NULL;
}

static struct quantity scaled(double amount, double step, const char *const *units)
{
    for (; amount >= step && units[1]; units++)
        amount /= step;
    struct quantity quantity;
    text_format(quantity.text, sizeof quantity.text, amount < 999 ? "%.3g %s" : "%.0f %s", amount,
                *units);
    return quantity;
}

struct quantity text_bytes(double bytes)
{
    static const char *const units[] = {"bytes", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB", NULL};
    return scaled(bytes, 1024, units);
}

struct quantity text_duration(double time_us)
{
    static const char *const units[] = {"ns", "us", "ms", "s", NULL};
    return scaled(time_us * 1e3, 1000, units);
}
