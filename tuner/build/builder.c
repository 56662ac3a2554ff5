#include "tuner/build/builder.h"

#include <errno.h>
#include <math.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <unistd.h>

#include "tuner/base/file.h"
#include "tuner/base/process.h"
#include "tuner/base/text.h"
#include "tuner/build/inputs.h"

enum { MAX_PARALLEL = 256, MAX_FILE_BYTES = 256 << 20, POLL_INTERVAL_MS = 20 };

/* One gemm from CUTLASS takes nvcc about 50 s and 3.5 GB. */
enum { LARGE_TIME_FACTOR = 5, LARGE_MEMORY_FACTOR = 4 };

struct compile {
    struct build *build; /* It is NULL while the slot is free. */
    struct process process;
    char *folder;
    double started_s;
    struct timespec started; /* This is read from the clock that dates files. */
};

struct compile_pool {
    const struct builder *builder;
    struct build *builds;
    size_t count;
    struct compile compiles[MAX_PARALLEL];
    size_t slots;
};

bool unit_set_command(struct unit *unit, struct argv *argv, struct error *error)
{
    if (!(unit->argv = argv_finish(argv, error)))
        return false;
    digest_add_all(&unit->key, unit->argv + 1);
    digest_add(&unit->key, unit->text);
    for (size_t i = 0; i < unit->file_count; i++) {
        if (!unit->files[i])
            return fail_memory(error);
        digest_add(&unit->key, unit->files[i]);
    }
    return true;
}

void unit_free(struct unit *unit)
{
    free(unit->text);
    for (size_t i = 0; i < unit->file_count; i++)
        free(unit->files[i]);
    arena_free(&unit->arena);
    *unit = (struct unit){0};
}

static double timeout_s(const struct builder *builder, const struct unit *unit)
{
    return builder->timeout_s * (unit->is_large ? LARGE_TIME_FACTOR : 1);
}

static size_t memory_bytes(const struct builder *builder, const struct unit *unit)
{
    return builder->memory_bytes * (unit->is_large ? LARGE_MEMORY_FACTOR : 1);
}

static bool start(struct compile_pool *pool, struct compile *compile, struct build *build,
                  struct error *error)
{
    /* A `cc` that is ccache could not write to its own cache. */
    static const char *const environment[] = {"LC_ALL=C", "TMPDIR=.", "CCACHE_DISABLE=1", NULL};
    const struct builder *builder = pool->builder;
    char folder[PATH_MAX], input[PATH_MAX];
    if (!cache_make_scratch(builder->cache, folder, error))
        return false;
    *compile = (struct compile){
        .build = build, .folder = strdup(folder), .started_s = clock_monotonic_s()};
    if (!compile->folder) {
        folder_remove(folder);
        compile->build = NULL;
        return fail_memory(error);
    }
    clock_gettime(CLOCK_REALTIME_COARSE, &compile->started);
    builder->cache->misses++;
    struct process_options options = {
        .argv = build->unit.argv,
        .environment = environment,
        .folder = folder,
        .memory_bytes = build->unit.any_memory ? 0 : memory_bytes(builder, &build->unit),
        .file_bytes = MAX_FILE_BYTES,
        .cpu_s = (unsigned)timeout_s(builder, &build->unit) + 2,
        .guard = confinement_guard(builder->confinement, CONFINED_COMPILER)};
    for (size_t i = 0; i < build->unit.file_count; i++) {
        text_format(input, sizeof input, "%s/" UNIT_FILE, folder, i);
        if (!file_write(input, build->unit.files[i], error))
            return false;
    }
    return path_join(input, folder, UNIT_INPUT, error) &&
           file_write(input, build->unit.text, error) &&
           process_start(&compile->process, &options, error);
}

/* Ends the compile, and with it the builds that were waiting for the same unit. */
static void end_compile(struct compile_pool *pool, struct compile *compile,
                        enum build_status status)
{
    const struct build *ended = compile->build;
    for (struct build *build = pool->builds; build < pool->builds + pool->count; build++) {
        if (build->status != BUILD_PENDING || strcmp(build->unit.key.hex, ended->unit.key.hex) != 0)
            continue;
        build->status = status;
        memmove(build->message, ended->message, sizeof build->message);
    }
    process_end(&compile->process);
    folder_remove(compile->folder);
    free(compile->folder);
    *compile = (struct compile){0};
}

/* Returns the errno of a failed write that the compiler reports and that is the machine's fault, or
 * 0. Words that are also in the source do not count, as diagnostics quote the source. */
static int write_failure(const struct build *build, const char *output_tail)
{
    static const int causes[] = {ENOSPC, EDQUOT, EIO, EROFS, ESTALE, ENFILE, EFBIG};
    struct rlimit own;
    bool is_held_lower = getrlimit(RLIMIT_FSIZE, &own) == 0 && own.rlim_max < MAX_FILE_BYTES;
    for (size_t i = 0; i < LENGTH(causes); i++) {
        const char *words = strerrordesc_np(causes[i]);
        if ((strstr(build->message, words) || strstr(output_tail, words)) &&
            !strstr(build->unit.text, words) && (causes[i] != EFBIG || is_held_lower))
            return causes[i];
    }
    return 0;
}

static void explain(const struct builder *builder, int status, struct build *build)
{
    char *message = build->message;
    char end[64];
    process_describe_end(status, end, sizeof end);
    if (!*message)
        text_format(message, BUILD_MESSAGE_BYTES, "the compiler %s, and built nothing", end);
    if (strstr(message, "out of memory") || strstr(message, "memory exhausted"))
        text_append(message, BUILD_MESSAGE_BYTES, " (a compile may take %s: compile-memory-bytes)",
                    text_bytes((double)memory_bytes(builder, &build->unit)).text);
    confinement_explain(builder->confinement, message, BUILD_MESSAGE_BYTES);
}

/* Puts the module in the cache, with the list of the files that the compiler says it read. */
static bool add_to_cache(const struct builder *builder, const struct compile *compile,
                         const char *module, struct error *error)
{
    static const char *const rule_files[] = {UNIT_DEPENDENCIES, UNIT_ASSEMBLER_DEPENDENCIES};
    char *inputs = NULL, path[PATH_MAX];
    size_t length = 0;
    FILE *list = allocated(text_stream_open(&inputs, &length), error);
    if (!list)
        return false;
    bool ok = true;
    for (size_t i = 0; ok && i < LENGTH(rule_files); i++) {
        if (!(ok = path_join(path, compile->folder, rule_files[i], error)) ||
            access(path, F_OK) != 0)
            continue;
        char *rule = file_read(path, MAX_FILE_BYTES, NULL, error);
        if ((ok = rule != NULL))
            inputs_write(list, rule, builder->confinement, compile->started);
        free(rule);
    }
    if (!text_stream_close(list, &inputs) && ok)
        ok = fail_memory(error);
    ok = ok && cache_add(builder->cache, &compile->build->unit.key, module, inputs, error);
    free(inputs);
    return ok;
}

static bool collect(struct compile_pool *pool, struct compile *compile, struct error *error)
{
    struct cache *cache = pool->builder->cache;
    struct build *build = compile->build;
    char output[PATH_MAX], output_tail[1024];
    process_output_head(&compile->process, build->message, sizeof build->message);
    process_output_tail(&compile->process, output_tail, sizeof output_tail);
    int status = process_end(&compile->process);
    if (!path_join(output, compile->folder, UNIT_OUTPUT, error))
        return false;
    bool built = status == 0 && access(output, R_OK) == 0;
    if (built && !add_to_cache(pool->builder, compile, output, error))
        return false;
    if (!built &&
        (access(compile->folder, W_OK) != 0 || (errno = write_failure(build, output_tail))))
        return fail_errno(error, "the compiler cannot write in %s", cache->folder);
    if (!built)
        explain(pool->builder, status, build);
    end_compile(pool, compile, built ? BUILD_DONE : BUILD_FAILED);
    return true;
}

static bool is_under_way(const struct compile_pool *pool, const struct build *build)
{
    for (size_t i = 0; i < pool->slots; i++)
        if (pool->compiles[i].build &&
            strcmp(pool->compiles[i].build->unit.key.hex, build->unit.key.hex) == 0)
            return true;
    return false;
}

/* One large compile may always run. */
static bool has_room_for(const struct compile_pool *pool, const struct unit *unit)
{
    size_t running = 0;
    for (size_t i = 0; i < pool->slots; i++)
        running += pool->compiles[i].build && pool->compiles[i].build->unit.is_large;
    return !unit->is_large || running == 0 ||
           (running + 1) * memory_bytes(pool->builder, unit) <= pool->builder->host_memory_bytes;
}

/* Collects the slot's compile if it is over, and starts the next in its place. */
static bool advance_slot(struct compile_pool *pool, struct compile *compile, struct error *error)
{
    if (compile->build && process_has_exited(&compile->process) && !collect(pool, compile, error))
        return false;
    if (compile->build && clock_monotonic_s() - compile->started_s >
                              timeout_s(pool->builder, &compile->build->unit)) {
        text_format(compile->build->message, BUILD_MESSAGE_BYTES,
                    "the compiler was stopped at the limit of %g s",
                    timeout_s(pool->builder, &compile->build->unit));
        end_compile(pool, compile, BUILD_FAILED);
    }
    for (struct build *build = pool->builds; !compile->build && build < pool->builds + pool->count;
         build++)
        if (build->status == BUILD_PENDING && !is_under_way(pool, build) &&
            has_room_for(pool, &build->unit))
            return start(pool, compile, build, error);
    return true;
}

bool builder_run(const struct builder *builder, struct build *builds, size_t count,
                 const struct deadline *deadline, struct error *error)
{
    struct compile_pool pool = {.builder = builder, .builds = builds, .count = count};
    const size_t slots = pool.slots = MIN(builder->parallel, MAX_PARALLEL);
    for (size_t i = 0; i < count; i++)
        if (builds[i].status == BUILD_PENDING && cache_has(builder->cache, &builds[i].unit.key))
            builds[i].status = BUILD_DONE;
    bool ok = true;
    while (ok && !deadline_passed(deadline, clock_monotonic_s())) {
        struct pollfd exits[MAX_PARALLEL];
        nfds_t running = 0;
        for (size_t i = 0; ok && i < slots; i++) {
            ok = advance_slot(&pool, &pool.compiles[i], error);
            if (pool.compiles[i].build)
                exits[running++] = (struct pollfd){pool.compiles[i].process.exit_fd, POLLIN, 0};
        }
        if (running == 0)
            break;
        poll(exits, running, POLL_INTERVAL_MS);
    }
    for (size_t i = 0; i < slots; i++)
        if (pool.compiles[i].build)
            end_compile(&pool, &pool.compiles[i], BUILD_CUT);
    for (size_t i = 0; i < count; i++)
        if (builds[i].status == BUILD_PENDING)
            builds[i].status = BUILD_CUT;
    return ok;
}
