#include "tuner/base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "tuner/base/text.h"

void error_set(struct error *error, enum error_code code, const char *field, const char *format,
               ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
    error->code = code;
    error->is_shortage = false;
    text_copy(error->field, sizeof error->field, field ? field : "");
}

void error_set_errno(struct error *error, const char *format, ...)
{
    int cause = errno;
    char what[sizeof error->message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(what, sizeof what, format, arguments);
    va_end(arguments);
    error_set(error, cause == ENOSPC || cause == EDQUOT ? ERROR_DISK_FULL : ERROR_SYSTEM, NULL,
              "%s: %s", what, strerror(cause));
    error->is_shortage = cause == ENOMEM || cause == EMFILE || cause == ENFILE;
}

void error_set_memory(struct error *error)
{
    error_set(error, ERROR_SYSTEM, NULL, "out of memory");
    error->is_shortage = true;
}

void error_locate(struct error *error, const char *format, ...)
{
    char located[sizeof error->message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(located, sizeof located, format, arguments);
    va_end(arguments);
    text_append(located, sizeof located, ": %s", error->message);
    text_copy(error->message, sizeof error->message, located);
}
