/* Writes strings into buffers of a fixed size. Every function ends its output with a NUL, and cuts
 * what does not fit. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>

/* The size of a buffer that holds the name of an op, a kernel, a knob or a knob's value. */
enum { NAME_SIZE = 48 };

#define LENGTH(array) (sizeof(array) / sizeof((array)[0]))

/* These three return false if the text was cut. */
bool text_copy(char *to, size_t size, const char *from);
bool text_format(char *to, size_t size, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
bool text_append(char *to, size_t size, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* This is like open_memstream, but glibc's drops text without an error when memory runs out. */
FILE *text_stream_open(char **text, size_t *length);

/* If a write to the stream failed, frees the text and returns false. */
bool text_stream_close(FILE *stream, char **text);

/* Removes white space from both ends, in place. Returns the new start. */
char *text_trim(char *text);

/* The length of the C identifier at the start of `text`; 0 if there is none. */
size_t text_identifier_length(const char *text);

/* Whether `text` is one C identifier that fits NAME_SIZE. */
bool text_is_name(const char *text);

/* `texts` ends with NULL. */
bool text_is_among(const char *text, const char *const *texts);

/* A short text that a function returns by value, so that it can be passed straight to printf. */
struct label {
    char text[1024];
};

/* A quantity with its unit, to pass straight to printf: text_bytes(n).text is "1.5 GiB". */
struct quantity {
    char text[32];
};
struct quantity text_bytes(double bytes);
struct quantity text_duration(double time_us);
