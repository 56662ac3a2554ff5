/* Reading the daemon's replies, and putting their parts into words. A member that is absent, null
 * or of another type reads as empty. */
#pragma once

#include <cjson/cJSON.h>
#include <stdbool.h>
#include <stdint.h>

#include "tuner/base/text.h"

const char *reply_text(const cJSON *object, const char *key);
double reply_number(const cJSON *object, const char *key); /* NaN if there is none */
int64_t reply_id(const cJSON *object);
bool reply_is(const cJSON *object, const char *key);

/* Whether the candidate's kernel has the name of the problem's op, as that of `hone tune` has. */
bool reply_is_named_after_op(const cJSON *candidate, const cJSON *problem);

/* Prints the text as it came, and ends the line. */
void reply_print(const char *text);

/* Each label is empty for NaN or NULL. */

/* `subject` has a problem and its conditions, as a result does: "gemm f32 m=8 n=8 k=8 on cpu". */
struct label label_subject(const cJSON *subject);
struct label label_problem(const cJSON *problem);
struct label label_spanned(const cJSON *subject);    /* its problem, with the ends of its span */
struct label label_span(const cJSON *span);          /* "m=1..64 n=8 k=8" */
struct label label_conditions(const cJSON *subject); /* "cpu, up to 2 threads" */

/* Gives a kernel with its config, or only the config if the kernel is named after the op. */
struct label label_candidate(const cJSON *candidate, const cJSON *problem);

/* Any value on one line: "mr=6 kc=256" for a config, "f32,f64" for a list. */
struct label label_value(const cJSON *value);

struct label label_time(double time_us); /* "4.410 ms" */
struct label label_rate(double rate);    /* "486.9" */
struct label label_ratio(double ratio);  /* "1.25x" */
struct label label_share(double share);  /* "87%" */

/* Gives a kernel's time, or its metric if it was tuned for a figure that a program prints. */
struct label label_figure(const cJSON *measured);

/* Gives the 95% interval of a kernel in a result, in the unit that label_figure gives its median:
 * "4.391 … 4.433". It is empty if there are too few samples for one. */
struct label label_interval(const cJSON *measured);

/* "5 minutes ago", for one of the daemon's timestamps. */
struct label label_age(const char *timestamp);

/* "--max-threads", for the field max_threads. */
struct label label_flag(const char *field);

/* "1 trial", "2 trials". */
struct label label_count(double count, const char *noun);
