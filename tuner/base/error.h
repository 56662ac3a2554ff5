/* How a function says why it failed: it returns false or NULL and fills in a `struct error` that
 * the caller owns. The message is written for the user, and names the cause and the fix. */
#pragma once

#include <stdbool.h>

enum error_code {
    ERROR_BAD_JSON,
    ERROR_INVALID,   /* a value of the wrong kind, or out of range */
    ERROR_UNKNOWN,   /* a name that nothing has */
    ERROR_MISSING,   /* a field that must be given */
    ERROR_LIMIT,     /* asks for more than a stated limit */
    ERROR_TOO_LARGE, /* the message itself is too long */
    ERROR_NOT_FOUND,
    ERROR_NOT_ALLOWED,
    ERROR_UNAUTHORIZED, /* the token is missing or wrong */
    ERROR_FORBIDDEN,
    ERROR_BUSY,
    ERROR_UNAVAILABLE,
    ERROR_DISK_FULL,
    ERROR_SYSTEM,
};

struct error {
    enum error_code code;
    bool is_shortage; /* of memory or of file descriptors, so the same call may work later */
    char field[96];   /* the input at fault; empty if there is none */
    char message[1024];
};

/* `field` may be NULL. Text that does not fit is cut. */
void error_set(struct error *error, enum error_code code, const char *field, const char *format,
               ...) __attribute__((format(printf, 4, 5)));

/* Ends the message with the text of errno, and takes the code from it. */
void error_set_errno(struct error *error, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

void error_set_memory(struct error *error);

/* Puts the place of the fault, and a colon, before the message. */
void error_locate(struct error *error, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* These are false, for `return fail(...)`. As macros, they show that to static analysis. */
#define fail(...) (error_set(__VA_ARGS__), false)
#define fail_errno(...) (error_set_errno(__VA_ARGS__), false)
#define fail_at(...) (error_locate(__VA_ARGS__), false)
#define fail_memory(error) (error_set_memory(error), false)

/* Sets the error if an allocation gave NULL, and passes the allocation on. */
static inline void *allocated(void *memory, struct error *error)
{
    if (!memory)
        error_set_memory(error);
    return memory;
}
