/* Runs compilers side by side, confined, and puts what they make in the cache. It holds no state of
 * its own, so any thread may use it. */
#pragma once

#include "tuner/base/clock.h"
#include "tuner/build/argv.h"
#include "tuner/build/cache.h"
#include "tuner/confine/confinement.h"

/* A command runs in a folder of its own, where it finds the one file and must leave the other. */
#define UNIT_INPUT "unit"
#define UNIT_OUTPUT "module"

/* In these it may say what else it read, as rules for make. Its module is built again when one of
 * those files changes. */
#define UNIT_DEPENDENCIES "compiled.d"
#define UNIT_ASSEMBLER_DEPENDENCIES "assembled.d"

enum { BUILD_MESSAGE_BYTES = 8192 };

/* Something to compile. A zeroed one is empty. */
struct unit {
    char *text;
    const char **argv; /* in the arena; ends with NULL */
    struct digest key; /* of the text, the command, the compiler, the target and the libraries */
    bool any_memory;   /* the command cannot start under a limit on its address space */
    struct arena arena;
};

/* Gives a unit that has its text its command, and adds the text and the command's arguments to its
 * key. The words must be in the unit's arena. Fails only if memory ran out. */
bool unit_set_command(struct unit *unit, struct argv *argv, struct error *error);
void unit_free(struct unit *unit);

struct builder {
    struct cache *cache;
    const struct confinement *confinement;
    size_t parallel;
    double timeout_s;
    size_t memory_bytes;
};

enum build_status { BUILD_PENDING, BUILD_DONE, BUILD_FAILED, BUILD_CUT };

struct build {
    struct unit unit;
    enum build_status status;
    char message[BUILD_MESSAGE_BYTES]; /* the compiler's, if it failed */
};

/* Brings every pending build to an end. A compiler that fails or hangs fails its build. It returns
 * false only for a fault of the machine's, such as a full disk. */
bool builder_run(const struct builder *builder, struct build *builds, size_t count,
                 const struct deadline *deadline, struct error *error);
