/* Runs compilers in parallel, each confined and under limits, and puts what they make in the build
 * cache. A builder holds only settings, so any thread may use it. */
#pragma once

#include "tuner/base/clock.h"
#include "tuner/build/argv.h"
#include "tuner/build/cache.h"
#include "tuner/confine/confinement.h"

/* A command runs in a folder of its own, where it reads UNIT_INPUT and must write UNIT_OUTPUT. */
#define UNIT_INPUT "unit"
#define UNIT_OUTPUT "module"

/* In these files a command may list what else it read, as rules for make. Its module is built again
 * when any of that changes. */
#define UNIT_DEPENDENCIES "compiled.d"
#define UNIT_ASSEMBLER_DEPENDENCIES "assembled.d"

enum { BUILD_MESSAGE_BYTES = 8192, MAX_UNIT_FILES = 20 };

/* The name of a unit's further file, by its place. */
#define UNIT_FILE "unit-%zu"

/* A text and the command that compiles it. A zeroed unit is empty. */
struct unit {
    char *text;
    char
        *files[MAX_UNIT_FILES]; /* These are the texts of the other files that the command reads. */
    size_t file_count;
    const char **argv; /* It is in the arena, and ends with NULL. */
    /* A digest of the text, the command, the compiler, the headers and the libraries. */
    struct digest key;
    bool any_memory; /* The command cannot start under a limit on its address space. */
    bool is_large;   /* It gets several times the builder's limits, as a gemm from CUTLASS needs. */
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
    size_t
        host_memory_bytes; /* The limits of the large compiles that run at once must fit in it. */
};

enum build_status { BUILD_PENDING, BUILD_DONE, BUILD_FAILED, BUILD_CUT };

struct build {
    struct unit unit;
    enum build_status status;
    char message[BUILD_MESSAGE_BYTES]; /* The compiler's message, if it failed. */
};

/* Compiles each pending build that the cache does not have. A compiler that fails or hangs makes
 * its build BUILD_FAILED, and the builds that the deadline cuts off become BUILD_CUT. Returns false
 * only for a fault of the machine, such as a full disk. */
bool builder_run(const struct builder *builder, struct build *builds, size_t count,
                 const struct deadline *deadline, struct error *error);
