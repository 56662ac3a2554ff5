/* Text for a person to read. Names and messages come from other people's files, so control
 * characters are never passed on. Colour is for terminals, and NO_COLOR turns it off. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

enum style { STYLE_PLAIN, STYLE_BOLD, STYLE_DIM, STYLE_GOOD, STYLE_WARNING, STYLE_BAD, STYLE_NAME };

/* Returns the terminal's width, or 0 if the file is not a terminal that can move its cursor. */
size_t terminal_columns(FILE *file);

void say(FILE *file, enum style style, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* These print a line on standard error. */
void say_error(const char *message);
void say_warning(const char *title, const char *message);

/* Returns how many columns the UTF-8 text takes. */
size_t terminal_width(const char *text);

/* Says the text from the column `indent`, where the cursor is, and ends the line. Words that would
 * pass `columns` go on to further lines with the same indent; none do if that is 0. */
void say_wrapped(FILE *file, enum style style, const char *text, size_t indent, size_t columns);
