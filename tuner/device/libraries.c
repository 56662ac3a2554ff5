/* Finds out which files a kernel's libraries are, by asking the linker and the loader: an empty
 * module is linked as the kernel is, and a worker loads it and says what came with it. */
#include <math.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#include "tuner/confine/flags.h"
#include "tuner/device/dependencies.h"
#include "tuner/worker/libraries.h"

enum { REPORT_BYTES = 1 << 15, LARGE_FILE_BYTES = 4 << 20, TIMEOUT_S = 20, POLL_INTERVAL_MS = 50 };

/* The digest of a large file is kept under its stamp, so that it is read once, and not once for
 * each start of honed. */
static void digest_content(struct cache *cache, const char *path, struct digest *content)
{
    struct stat status;
    struct digest key = {0};
    char name[64];
    text_format(name, sizeof name, "the digest of %llx", (unsigned long long)input_stamp(path));
    digest_add(&key, name);
    bool is_large = stat(path, &status) == 0 && status.st_size >= LARGE_FILE_BYTES;
    char *known = is_large ? cache_read(cache, &key) : NULL;
    if (known)
        text_copy(content->hex, sizeof content->hex, known);
    else if (input_digest(path, content) && is_large)
        cache_write(cache, &key, content->hex, &(struct error){0});
    free(known);
}

/* Has a worker load the module, and gives what it printed in REPORT_BYTES. */
static bool ask_worker(const struct device *device, const struct digest *key, char *report,
                       const atomic_bool *stop, struct error *error)
{
    const struct host *host = device->host;
    char module[PATH_MAX];
    cache_path(host->builder.cache, key, module);
    struct process_options options = {
        .argv = (const char *const[]){host->worker_program, LIBRARIES_COMMAND, module, NULL},
        .environment = device->worker_environment,
        .file_bytes = REPORT_BYTES,
        .guard = confinement_guard(&host->confinement, CONFINED_CPU_WORKER)};
    struct process process;
    if (!process_start(&process, &options, error))
        return false;
    struct deadline deadline = {clock_monotonic_s() + TIMEOUT_S, stop};
    while (!deadline_passed(&deadline, clock_monotonic_s()) &&
           poll(&(struct pollfd){process.exit_fd, POLLIN, 0}, 1, POLL_INTERVAL_MS) <= 0)
        continue;
    process_output_head(&process, report, REPORT_BYTES);
    process_end(&process);
    return true;
}

/* Leaves the report alone if the libraries cannot be linked. */
static bool link_and_load(const struct device *device, const struct kernel *kernel, char *report,
                          const atomic_bool *stop, struct error *error)
{
    const struct builder *builder = &device->host->builder;
    struct build build = {0};
    struct cache_lease lease;
    cache_lease(builder->cache, &lease);
    bool ok =
        cc_link_only_unit(&device->target, kernel, &build.unit, error) &&
        builder_run(builder, &build, 1, &(struct deadline){INFINITY, stop}, error) &&
        (build.status != BUILD_DONE || ask_worker(device, &build.unit.key, report, stop, error));
    cache_end_lease(builder->cache, &lease);
    unit_free(&build.unit);
    return ok && (!atomic_load(stop) ||
                  fail(error, ERROR_SYSTEM, NULL, "honed is stopping: ask again later"));
}

static void watch_folders(struct watch *watch, const char *list)
{
    for (char *rest = list ? strdupa(list) : NULL, *folder; (folder = strsep(&rest, ":,="));)
        if (*folder == '/')
            watch_add(watch, folder);
}

/* A library that appears in one of these folders may take another's place. */
static void watch_search_paths(struct watch *watch, const struct build_target *target,
                               const struct kernel *kernel)
{
    const char *const *const lists[] = {kernel->flags, target->host_flags};
    watch_add(watch, "/etc/ld.so.cache");
    watch_folders(watch, getenv("LD_LIBRARY_PATH"));
    watch_folders(watch, target->compiler->library_folders);
    for (size_t i = 0; i < LENGTH(lists); i++)
        for (const char *const *flag = lists[i]; flag && *flag; flag++) {
            watch_folders(watch, flags_operand(*flag, "-L"));
            watch_folders(watch, flags_operand(*flag, "-Wl,"));
        }
}

/* Adds a library's content to the digest, and its name to a list of VERSION_SIZE bytes. */
static void add_file(const struct builder *builder, const char *path, struct digest *contents,
                     char *names)
{
    struct digest content = {0};
    if (!input_is_readable(builder->confinement, path))
        return;
    digest_content(builder->cache, path, &content);
    digest_add(contents, content.hex);
    text_append(names, VERSION_SIZE, "%s%s", *names ? ", " : "", basename(path));
}

bool libraries_probe(struct dependencies *found, const struct device *device,
                     const struct kernel *kernel, struct watch *watch, const atomic_bool *stop,
                     struct error *error)
{
    const struct builder *builder = &device->host->builder;
    struct loaded_libraries *loaded = &found->loaded;
    char report[REPORT_BYTES] = "";
    char versions[VERSION_SIZE] = "", names[VERSION_SIZE] = "";
    struct digest contents = {0};
    watch_search_paths(watch, &device->target, kernel);
    if (!link_and_load(device, kernel, report, stop, error))
        return false;

    for (char *rest = strdupa(report), *line; (line = strsep(&rest, "\n"));) {
        const char *path = flags_operand(line, REPORT_LOADED);
        const char *version = flags_operand(line, REPORT_ACCOUNT);
        if (version)
            text_append(versions, sizeof versions, "%s; ", version);
        if (!path)
            continue;
        watch_add(watch, path);
        add_file(builder, path, &contents, names);
        if (loaded->count < MAX_LOADED_LIBRARIES) {
            loaded->items[loaded->count].name_hash =
                XXH3_64bits(basename(path), strlen(basename(path)));
            loaded->items[loaded->count++].stamp = input_stamp(path);
        }
    }

    /* A library that the worker did not load is a static one, or one that it has anyway. */
    const char *name = NULL;
    for (size_t i = 0; (name = kernel_library(kernel, i)); i++) {
        char loaded_as[PATH_MAX], paths[LIBRARY_FORMS][PATH_MAX];
        compiler_find_library(device->target.compiler, kernel, device->target.host_flags, name,
                              paths);
        text_format(loaded_as, sizeof loaded_as, *name == ':' ? "/%s" : "/lib%s.so",
                    name + (*name == ':'));
        for (size_t form = 0; form < LIBRARY_FORMS; form++) {
            if (!*paths[form])
                continue;
            watch_add(watch, paths[form]);
            if (!strstr(report, loaded_as))
                add_file(builder, paths[form], &contents, names);
        }
    }
    if (!*names)
        return true;

    /* The words may be cut, so that the digest never is. */
    char words[VERSION_SIZE - DIGEST_SIZE - sizeof " (content )"];
    text_format(words, sizeof words, "%s%s", versions, names);
    for (char *at = words; *at; at++)
        if (*at < ' ' || *at > '~')
            *at = '?';
    text_format(found->libraries, VERSION_SIZE, "%s (content %s)", words, contents.hex);
    return true;
}

bool loaded_libraries_add(struct loaded_libraries *all, const struct loaded_libraries *more)
{
    for (size_t i = 0; i < more->count; i++) {
        size_t at = 0;
        while (at < all->count && all->items[at].name_hash != more->items[i].name_hash)
            at++;
        if (at == MAX_LOADED_LIBRARIES ||
            (at < all->count && all->items[at].stamp != more->items[i].stamp))
            return false;
        all->items[at] = more->items[i];
        all->count += at == all->count;
    }
    return true;
}
