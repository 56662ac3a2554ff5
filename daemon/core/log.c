#include "daemon/core/log.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>

void log_line(const char *format, ...)
{
    char line[2048];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    for (char *at = line; *at; at++)
        if (iscntrl((unsigned char)*at))
            *at = ' ';
    fprintf(stderr, "%s\n", line);
}
