/* The log: a line an event, on standard error. The journal adds the time. */
#pragma once

/* Control characters become spaces, so that users' text cannot forge a line. */
void log_line(const char *format, ...) __attribute__((format(printf, 1, 2)));
