/* One run of a command that is being tuned, or of a script that goes with it. A knob's value
 * reaches it as an argument or a variable, and so no shell ever reads that text as code. */
#pragma once

#include <cjson/cJSON.h>

#include "tuner/base/arena.h"
#include "tuner/base/process.h"
#include "tuner/base/text.h"

/* Gives a knob's value as it was typed. The daemon has a number such as 1.50 in single quotes. */
struct label invocation_value(const cJSON *value);

/* Whether a command's word or a script has {NAME}, $NAME or ${NAME}. */
bool invocation_mentions(const char *text, const char *knob);

/* Returns the text with each {NAME} of the config's knobs replaced, or NULL without memory. */
const char *invocation_expand(const char *text, const cJSON *config, struct arena *arena,
                              struct error *error);

struct invocation {
    const char **argv, **environment; /* Both end with NULL. The second has the changes to ours. */
    int input_fd, output_fd;          /* With 0, nothing is read, and the output is thrown away. */
    int errors_fd;                    /* Unless it is 0, this gets a copy of the standard error. */
};

/* Words such as NAME=VALUE before the program set variables. A word that comes out empty is left
 * out. Every knob is also a variable of its own name. */
bool invocation_of_words(struct invocation *invocation, char *const *words, const cJSON *config,
                         struct arena *arena, struct error *error);

/* The script is run by sh. It gets the knobs that it mentions as variables, or all if `gets_all`.
 */
bool invocation_of_script(struct invocation *invocation, const char *script, const cJSON *config,
                          bool gets_all, struct arena *arena, struct error *error);

enum run_end { ENDED_WELL, ENDED_BADLY, ENDED_LATE };

/* Runs it for at most `limit_s`, or until Ctrl-C, and then ends its whole process group. `message`
 * says how it ended badly, with the last of its standard error. */
enum run_end invocation_run(const struct invocation *invocation, double limit_s, double *elapsed_s,
                            struct label *message);
