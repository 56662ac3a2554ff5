#include "tuner/build/builder.h"

#include <fcntl.h>
#include <math.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "tuner/base/file.h"
#include "tuner/base/process.h"
#include "tuner/base/text.h"

#define SCRATCH_FOLDER "building"

enum { MAX_PARALLEL = 256, MAX_FILE_BYTES = 256 << 20, LOOK_EVERY_MS = 20 };

struct compile {
    struct build *build; /* NULL while the slot is free */
    struct process process;
    char name[8]; /* of its folder */
    double started_s;
};

struct batch {
    const struct builder *builder;
    struct build *builds;
    size_t count;
    size_t next; /* the first build that has not been looked at */
    struct compile compiles[MAX_PARALLEL];
    size_t slots;
};

void unit_free(struct unit *unit)
{
    free(unit->text);
    arena_free(&unit->arena);
    *unit = (struct unit){0};
}

bool builder_open(const struct builder *builder, struct error *error)
{
    char scratch[PATH_MAX];
    text_format(scratch, sizeof scratch, "%s/" SCRATCH_FOLDER, builder->folder);
    folder_remove(scratch);
    return folder_make(scratch, error);
}

void builder_path(const struct builder *builder, const struct unit *unit, char *path)
{
    text_format(path, PATH_MAX, "%s/%s", builder->folder, unit->key.hex);
}

bool builder_has(const struct builder *builder, const struct unit *unit)
{
    char path[PATH_MAX];
    builder_path(builder, unit, path);
    return access(path, R_OK) == 0;
}

static void scratch_path(const struct batch *batch, const char *name, const char *file, char *path)
{
    text_format(path, PATH_MAX, "%s/" SCRATCH_FOLDER "/%s%s", batch->builder->folder, name, file);
}

static bool start(struct batch *batch, struct compile *compile, struct build *build,
                  struct error *error)
{
    static const char *const environment[] = {"LC_ALL=C", "TMPDIR=.", NULL};
    char folder[PATH_MAX], input[PATH_MAX];
    scratch_path(batch, "", "", folder);
    if (!folder_make(folder, error)) /* the cache may be deleted at any time */
        return false;
    scratch_path(batch, "XXXXXX", "", folder);
    if (!mkdtemp(folder))
        return fail_errno(error, "cannot make a folder in %s", batch->builder->folder);
    *compile = (struct compile){.build = build, .started_s = clock_monotonic_s()};
    text_copy(compile->name, sizeof compile->name, basename(folder));
    scratch_path(batch, compile->name, "/" UNIT_INPUT, input);
    struct process_options options = {.argv = build->unit.argv,
                                      .environment = environment,
                                      .folder = folder,
                                      .memory_bytes =
                                          build->unit.any_memory ? 0 : batch->builder->memory_bytes,
                                      .file_bytes = MAX_FILE_BYTES,
                                      .cpu_s = (unsigned)batch->builder->timeout_s + 2};
    return file_write(input, build->unit.text, error) &&
           process_start(&compile->process, &options, error);
}

/* Ends the compile, and with it the builds that were waiting for the same unit. */
static void release(struct batch *batch, struct compile *compile, enum build_status status)
{
    const struct build *ended = compile->build;
    for (struct build *build = batch->builds; build < batch->builds + batch->count; build++) {
        if (build->status != BUILD_PENDING || strcmp(build->unit.key.hex, ended->unit.key.hex) != 0)
            continue;
        build->status = status;
        memmove(build->message, ended->message, sizeof build->message);
    }
    char folder[PATH_MAX];
    scratch_path(batch, compile->name, "", folder);
    process_end(&compile->process);
    folder_remove(folder);
    compile->build = NULL;
}

/* Synced first, or a power cut could leave a cut-off file under the name of a good one. */
static bool publish(const struct batch *batch, const struct compile *compile, const char *output,
                    struct error *error)
{
    char path[PATH_MAX];
    builder_path(batch->builder, &compile->build->unit, path);
    int fd = open(output, O_RDONLY | O_CLOEXEC);
    bool ok = (fd >= 0 && fdatasync(fd) == 0 && rename(output, path) == 0) ||
              fail_errno(error, "cannot add a build to %s", batch->builder->folder);
    if (fd >= 0)
        close(fd);
    return ok;
}

static bool conclude(struct batch *batch, struct compile *compile, struct error *error)
{
    char *message = compile->build->message, output[PATH_MAX], end[64];
    process_output_head(&compile->process, message, BUILD_MESSAGE_BYTES);
    int status = process_end(&compile->process);
    scratch_path(batch, compile->name, "/" UNIT_OUTPUT, output);
    bool built = status == 0 && access(output, R_OK) == 0;
    if (built && !publish(batch, compile, output, error))
        return false;
    if (!built && (strstr(message, "No space left on device") || strstr(message, "quota exceeded")))
        return fail(error, ERROR_DISK_FULL, NULL, "cannot compile: the disk that holds %s is full",
                    batch->builder->folder);
    process_describe_end(status, end, sizeof end);
    if (!built && !*message)
        text_format(message, BUILD_MESSAGE_BYTES, "the compiler %s, and built nothing", end);
    release(batch, compile, built ? BUILD_DONE : BUILD_FAILED);
    return true;
}

static bool is_under_way(const struct batch *batch, const struct build *build)
{
    for (size_t i = 0; i < batch->slots; i++)
        if (batch->compiles[i].build &&
            strcmp(batch->compiles[i].build->unit.key.hex, build->unit.key.hex) == 0)
            return true;
    return false;
}

/* Collects the slot's compile if it is over, and starts the next in its place. */
static bool tend(struct batch *batch, struct compile *compile, struct error *error)
{
    if (compile->build && process_has_exited(&compile->process) && !conclude(batch, compile, error))
        return false;
    if (compile->build && clock_monotonic_s() - compile->started_s > batch->builder->timeout_s) {
        text_format(compile->build->message, BUILD_MESSAGE_BYTES,
                    "the compiler was stopped at the limit of %g s", batch->builder->timeout_s);
        release(batch, compile, BUILD_FAILED);
    }
    while (!compile->build && batch->next < batch->count) {
        struct build *build = &batch->builds[batch->next++];
        if (build->status == BUILD_PENDING && !is_under_way(batch, build))
            return start(batch, compile, build, error);
    }
    return true;
}

bool builder_run(const struct builder *builder, struct build *builds, size_t count,
                 const struct deadline *deadline, struct error *error)
{
    struct batch batch = {.builder = builder, .builds = builds, .count = count};
    batch.slots = MIN(builder->parallel, MAX_PARALLEL);
    for (size_t i = 0; i < count; i++)
        if (builds[i].status == BUILD_PENDING && builder_has(builder, &builds[i].unit))
            builds[i].status = BUILD_DONE;
    bool ok = true;
    while (ok && !deadline_passed(deadline, clock_monotonic_s())) {
        struct pollfd exits[MAX_PARALLEL];
        nfds_t running = 0;
        for (size_t i = 0; ok && i < batch.slots; i++) {
            ok = tend(&batch, &batch.compiles[i], error);
            if (batch.compiles[i].build)
                exits[running++] = (struct pollfd){batch.compiles[i].process.exit_fd, POLLIN, 0};
        }
        if (running == 0)
            break;
        poll(exits, running, LOOK_EVERY_MS);
    }
    for (size_t i = 0; i < batch.slots; i++)
        if (batch.compiles[i].build)
            release(&batch, &batch.compiles[i], BUILD_CUT);
    for (size_t i = 0; i < count; i++)
        if (builds[i].status == BUILD_PENDING)
            builds[i].status = BUILD_CUT;
    return ok;
}
