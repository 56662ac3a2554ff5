#include "tuner/catalog/catalog.h"

#include <errno.h>
#include <fts.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/stat.h>

#include "tuner/base/file.h"
#include "tuner/base/spelling.h"

enum { MAX_MANIFEST_BYTES = 1 << 20 };

/* Loads one kind of file. A fault of the file's own is left in the manifest's error. */
typedef bool adder(struct catalog *catalog, const struct manifest *manifest, const cJSON *json);

const struct op *catalog_op(const struct catalog *catalog, const char *name, struct error *error)
{
    for (size_t i = 0; i < catalog->op_count; i++)
        if (strcasecmp(catalog->ops[i]->name, name) == 0)
            return catalog->ops[i];
    for (size_t i = 0; i < catalog->op_count; i++)
        for (const char **alias = catalog->ops[i]->aliases; *alias; alias++)
            if (strcasecmp(*alias, name) == 0)
                return catalog->ops[i];
    if (error) {
        struct spelling spelling = {.word = name};
        for (size_t i = 0; i < catalog->op_count; i++)
            spelling_offer(&spelling, catalog->ops[i]->name);
        spelling_error(error, &spelling, "op", "op");
    }
    return NULL;
}

const struct kernel *catalog_kernel(const struct catalog *catalog, const char *name,
                                    const char *field, struct error *error)
{
    for (size_t i = 0; i < catalog->kernel_count; i++)
        if (strcasecmp(catalog->kernels[i]->name, name) == 0)
            return catalog->kernels[i];
    if (error) {
        struct spelling spelling = {.word = name};
        for (size_t i = 0; i < catalog->kernel_count; i++)
            spelling_offer(&spelling, catalog->kernels[i]->name);
        spelling_error(error, &spelling, field, "kernel");
    }
    return NULL;
}

const struct suite *catalog_suite(const struct catalog *catalog, const char *name,
                                  struct error *error)
{
    struct spelling spelling = {.word = name};
    for (size_t i = 0; i < catalog->suite_count; i++) {
        if (strcasecmp(catalog->suites[i]->name, name) == 0)
            return catalog->suites[i];
        spelling_offer(&spelling, catalog->suites[i]->name);
    }
    if (error)
        spelling_error(error, &spelling, "suite", "suite");
    return NULL;
}

static bool refuse_name(const struct manifest *manifest, const char *noun, const char *name)
{
    return fail(manifest->error, ERROR_INVALID, "name",
                "there is %s \"%s\" already: choose another name", noun, name);
}

static bool add_suite(struct catalog *catalog, const struct manifest *manifest, const cJSON *json)
{
    const struct suite *suite = suite_load(manifest, json);
    if (!suite)
        return false;
    if (catalog_suite(catalog, suite->name, NULL))
        return refuse_name(manifest, "a suite", suite->name);
    const struct suite **suites = array_grow(catalog->suites, catalog->suite_count,
                                             sizeof(const struct suite *), manifest->error);
    if (!suites)
        return false;
    catalog->suites = suites;
    suites[catalog->suite_count++] = suite;
    return true;
}

static bool add_op(struct catalog *catalog, const struct manifest *manifest, const cJSON *json)
{
    const struct op *op = op_load(manifest, json);
    if (!op)
        return false;
    if (catalog_op(catalog, op->name, NULL))
        return refuse_name(manifest, "an op", op->name);
    const struct op **ops =
        array_grow(catalog->ops, catalog->op_count, sizeof(const struct op *), manifest->error);
    if (!ops)
        return false;
    catalog->ops = ops;
    ops[catalog->op_count++] = op;
    return true;
}

static bool add_kernel(struct catalog *catalog, const struct manifest *manifest, const cJSON *json)
{
    const cJSON *op_json = json_require(json, "op", "\"my_op\"", manifest->error);
    const char *op_name = "";
    if (!op_json || !json_string(op_json, "op", &op_name, manifest->error))
        return false;
    const struct op *op = catalog_op(catalog, op_name, manifest->error);
    const struct kernel *kernel = op ? kernel_load(manifest, json, op) : NULL;
    if (!kernel)
        return false;
    if (catalog_kernel(catalog, kernel->name, NULL, NULL))
        return refuse_name(manifest, "a kernel", kernel->name);
    const struct kernel **kernels = array_grow(catalog->kernels, catalog->kernel_count,
                                               sizeof(const struct kernel *), manifest->error);
    if (!kernels)
        return false;
    catalog->kernels = kernels;
    kernels[catalog->kernel_count++] = kernel;
    return true;
}

static bool note_fault(struct catalog *catalog, const char *message, struct error *error)
{
    const char **faults = array_grow(catalog->faults, catalog->fault_count, sizeof *faults, error);
    if (!faults)
        return false;
    catalog->faults = faults;
    faults[catalog->fault_count] = arena_text(&catalog->arena, message, error);
    return faults[catalog->fault_count++] != NULL;
}

static bool add_file(struct catalog *catalog, const char *path, adder *add, struct error *error)
{
    struct error fault;
    struct manifest manifest = {path, &catalog->arena, &fault};
    size_t length = 0;
    char *text = file_read(path, MAX_MANIFEST_BYTES, &length, &fault);
    if (!text)
        return note_fault(catalog, fault.message, error);
    cJSON *json = json_parse_object(text, length, "the file", &fault);
    bool added = json && add(catalog, &manifest, json);
    cJSON_Delete(json);
    free(text);
    if (added)
        return true;
    error_locate(&fault, "%s", path);
    return note_fault(catalog, fault.message, error);
}

static adder *adder_for(const FTSENT *entry)
{
    const char *extension = strrchr(entry->fts_name, '.');
    if (entry->fts_info != FTS_F || !extension || strcmp(extension, ".json") != 0)
        return NULL;
    if (strcmp(entry->fts_parent->fts_name, "suites") == 0)
        return add_suite;
    return strcmp(entry->fts_name, "op.json") == 0 ? add_op : add_kernel;
}

static int by_name(const FTSENT **a, const FTSENT **b)
{
    return strcmp((*a)->fts_name, (*b)->fts_name);
}

static bool add_folder(struct catalog *catalog, const char *folder, adder *add, struct error *error)
{
    char *const roots[] = {(char *)folder, NULL};
    FTS *walk = fts_open(roots, FTS_LOGICAL | FTS_NOCHDIR, by_name);
    bool ok = walk || fail_errno(error, "cannot read the kernel folder %s", folder);
    for (FTSENT *entry; ok && (entry = fts_read(walk));) {
        bool is_root = entry->fts_level == FTS_ROOTLEVEL;
        if (!is_root && entry->fts_name[0] == '.') {
            fts_set(walk, entry, FTS_SKIP);
        } else if (entry->fts_info == FTS_DNR || (is_root && !S_ISDIR(entry->fts_statp->st_mode))) {
            errno = entry->fts_errno ? entry->fts_errno : ENOTDIR;
            ok = fail_errno(error, "cannot read the kernel folder %s", entry->fts_path);
        } else if (adder_for(entry) == add) {
            ok = add_file(catalog, entry->fts_path, add, error);
        }
    }
    if (walk)
        fts_close(walk);
    return ok;
}

struct catalog *catalog_load(const char *const *folders, struct error *error)
{
    struct catalog *catalog = allocated(calloc(1, sizeof *catalog), error);
    bool ok = catalog != NULL;
    static adder *const adders[] = {add_op, add_kernel, add_suite};
    for (size_t i = 0; i < LENGTH(adders); i++)
        for (const char *const *folder = folders; ok && *folder; folder++)
            ok = add_folder(catalog, *folder, adders[i], error);
    if (ok)
        return catalog;
    catalog_free(catalog);
    return NULL;
}

void catalog_free(struct catalog *catalog)
{
    if (!catalog)
        return;
    free(catalog->ops);
    free(catalog->kernels);
    free(catalog->suites);
    free(catalog->faults);
    arena_free(&catalog->arena);
    free(catalog);
}
