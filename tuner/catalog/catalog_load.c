/* Walks the folders and the uploads to make a catalog: first for ops, then for kernels, which need
 * their ops, and then for suites. */
#include <errno.h>
#include <fts.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "tuner/base/file.h"
#include "tuner/catalog/catalog.h"

enum { MAX_MANIFEST_BYTES = 1 << 20 };

/* Loads one kind of file. A fault of the file's own is left in the manifest's error. */
typedef bool adder(struct catalog *catalog, const struct manifest *manifest, const cJSON *json);

/* One pass over the sources, for one kind. */
struct pass {
    struct catalog *catalog;
    const struct catalog_sources *sources;
    enum entry_kind kind;
    struct error *error;
};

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
    return array_append(&catalog->suites, &catalog->suite_count, suite, manifest->error);
}

static bool add_op(struct catalog *catalog, const struct manifest *manifest, const cJSON *json)
{
    struct op *op = op_load(manifest, json);
    if (!op)
        return false;
    if (catalog_op(catalog, op->name, NULL))
        return refuse_name(manifest, "an op", op->name);
    for (const char **alias = op->aliases; *alias; alias++)
        if (catalog_op(catalog, *alias, NULL))
            return refuse_name(manifest, "an op", *alias);
    op->catalog = catalog;
    return array_append(&catalog->ops, &catalog->op_count, op, manifest->error);
}

/* An op with no reference takes its "general" kernel for one, or else its only kernel. */
static bool settle_reference(const struct kernel *kernel, struct error *error)
{
    struct op *op = (struct op *)kernel->op; /* The catalog is still being made. */
    if (!op_trusts_default(op) || (op->general && strcmp(op->general, kernel->name) != 0))
        return true;
    if (op->reference_kernel)
        return fail(
            error, ERROR_INVALID, "op",
            "%s has no reference, and has the kernel %s already: give the op a "
            "\"reference\", or name the kernel that is known to be right as its \"general\"",
            op->name, op->reference_kernel->name);
    op->reference_kernel = kernel;
    return true;
}

static bool add_kernel(struct catalog *catalog, const struct manifest *manifest, const cJSON *json)
{
    if (!json_member(json, "op") && (json_member(json, "reference") || json_member(json, "call")))
        return fail(manifest->error, ERROR_MISSING, "op",
                    "this is an op, not a kernel: an op's file must be called op.json, and is "
                    "uploaded to /ops/NAME");
    const char *op_name = json_require_string(json, "op", "\"my_op\"", manifest->error);
    const struct op *op = op_name ? catalog_op(catalog, op_name, manifest->error) : NULL;
    const struct kernel *kernel = op ? kernel_load(manifest, json, op) : NULL;
    if (!kernel)
        return false;
    if (catalog_kernel(catalog, kernel->name, NULL, NULL))
        return refuse_name(manifest, "a kernel", kernel->name);
    return settle_reference(kernel, manifest->error) &&
           array_append(&catalog->kernels, &catalog->kernel_count, kernel, manifest->error);
}

/* Records a file that did not load. If memory or descriptors ran out, the file is not to blame, so
 * the whole load fails instead. */
static bool note_fault(const struct pass *pass, const struct fault *fault)
{
    if (fault->error.is_shortage) {
        *pass->error = fault->error;
        return false;
    }
    struct catalog *catalog = pass->catalog;
    return array_append(&catalog->faults, &catalog->fault_count, *fault, pass->error);
}

static void copy_name(const cJSON *json, const char *key, char name[NAME_SIZE])
{
    const char *text = cJSON_GetStringValue(json_member(json, key));
    if (text && text_is_name(text))
        text_copy(name, NAME_SIZE, text);
}

/* `fault` has its origin, and its name if that is known. It is noted if the text does not load. */
static bool add_text(const struct pass *pass, const char *path, const char *text, size_t length,
                     struct fault *fault)
{
    static adder *const adders[ENTRY_KIND_COUNT] = {add_op, add_kernel, add_suite};
    struct source_places places = {.built_in = pass->sources->built_in,
                                   .secrets = pass->sources->secrets,
                                   .readable = pass->sources->readable};
    struct manifest manifest = {path,   &pass->catalog->arena, &fault->error,
                                places, fault->origin,         pass->sources->choose_toolchain};
    cJSON *json = json_parse_commented(text, length, "the file", &fault->error);
    bool added = json &&
                 (fault->origin != ORIGIN_UPLOAD || json_member(json, "client") ||
                  json_member(json, "version") ||
                  json_require(json, "files", "{\"my_sum.c\": \"its text\"}", &fault->error)) &&
                 adders[pass->kind](pass->catalog, &manifest, json);
    copy_name(json, "name", fault->name);
    copy_name(json, "op", fault->op);
    cJSON_Delete(json);
    if (added)
        return true;
    error_locate(&fault->error, "%s", path);
    return note_fault(pass, fault);
}

static bool add_upload(const struct pass *pass, const struct upload *upload)
{
    struct fault fault = {.kind = pass->kind, .origin = ORIGIN_UPLOAD};
    char label[2 * NAME_SIZE];
    text_copy(fault.name, sizeof fault.name, upload->name);
    text_format(label, sizeof label, "the upload /%ss/%s", entry_kind_names[pass->kind],
                upload->name);
    return add_text(pass, label, upload->text, strlen(upload->text), &fault);
}

/* In case the file cannot be parsed, its fault is named after it: NAME for NAME.json or
 * NAME/op.json. */
static bool add_file(const struct pass *pass, const FTSENT *entry, enum origin origin)
{
    struct fault fault = {.kind = pass->kind, .origin = origin};
    const char *name = (pass->kind == ENTRY_OP ? entry->fts_parent : entry)->fts_name;
    text_format(fault.name, sizeof fault.name, "%.*s", (int)strcspn(name, "."), name);
    size_t length = 0;
    char *text = file_read(entry->fts_path, MAX_MANIFEST_BYTES, &length, &fault.error);
    bool ok =
        text ? add_text(pass, entry->fts_path, text, length, &fault) : note_fault(pass, &fault);
    free(text);
    return ok;
}

static bool is_of_kind(const FTSENT *entry, enum entry_kind kind)
{
    const char *extension = strrchr(entry->fts_name, '.');
    if (entry->fts_info != FTS_F || !extension || strcmp(extension, ".json") != 0)
        return false;
    if (strcmp(entry->fts_parent->fts_name, "suites") == 0)
        return kind == ENTRY_SUITE;
    return kind == (strcmp(entry->fts_name, "op.json") == 0 ? ENTRY_OP : ENTRY_KERNEL);
}

static bool is_passed_over(const FTSENT *entry, enum origin origin)
{
    return entry->fts_level > FTS_ROOTLEVEL &&
           (entry->fts_name[0] == '.' ||
            (origin == ORIGIN_BUILT_IN && strcmp(entry->fts_name, "examples") == 0));
}

static bool note_unreadable(const struct pass *pass, const FTSENT *entry, enum origin origin)
{
    errno = entry->fts_errno ? entry->fts_errno : ENOTDIR;
    error_set_errno(pass->error, "cannot read the kernel folder %s", entry->fts_path);
    if (origin == ORIGIN_BUILT_IN || !pass->sources->folders_may_be_gone ||
        pass->error->is_shortage)
        return false;
    /* Every pass meets the folder, so only the first records it. */
    return pass->kind != ENTRY_OP ||
           note_fault(pass, &(struct fault){.origin = origin, .error = *pass->error});
}

static int by_name(const FTSENT **a, const FTSENT **b)
{
    return strcmp((*a)->fts_name, (*b)->fts_name);
}

static bool add_folder(const struct pass *pass, const char *folder, enum origin origin)
{
    char *const roots[] = {(char *)folder, NULL};
    FTS *walk = fts_open(roots, FTS_LOGICAL | FTS_NOCHDIR, by_name);
    bool ok = walk || fail_errno(pass->error, "cannot read the kernel folder %s", folder);
    FTSENT *entry = NULL;
    while (ok && (entry = fts_read(walk))) {
        bool is_root = entry->fts_level == FTS_ROOTLEVEL;
        if (is_passed_over(entry, origin))
            fts_set(walk, entry, FTS_SKIP);
        else if (entry->fts_info == FTS_DNR || entry->fts_info == FTS_ERR ||
                 (is_root && !S_ISDIR(entry->fts_statp->st_mode)))
            ok = note_unreadable(pass, entry, origin);
        else if (is_of_kind(entry, pass->kind))
            ok = add_file(pass, entry, origin);
    }
    ok = ok && (errno == 0 || fail_errno(pass->error, "cannot read the kernel folder %s", folder));
    if (walk)
        fts_close(walk);
    return ok;
}

static bool add_kind(const struct pass *pass)
{
    const struct catalog_sources *sources = pass->sources;
    bool ok = !sources->built_in || add_folder(pass, sources->built_in, ORIGIN_BUILT_IN);
    for (const char *const *folder = sources->folders; ok && folder && *folder; folder++)
        ok = add_folder(pass, *folder, ORIGIN_FOLDER);
    for (size_t i = 0; ok && i < sources->upload_count; i++)
        ok = sources->uploads[i].kind != pass->kind || add_upload(pass, &sources->uploads[i]);
    return ok;
}

struct catalog *catalog_gather(const struct catalog_sources *sources, struct error *error)
{
    struct catalog *catalog = allocated(calloc(1, sizeof *catalog), error);
    if (!catalog)
        return NULL;
    catalog->holders = 1;
    bool ok = true;
    for (enum entry_kind kind = 0; ok && kind < ENTRY_KIND_COUNT; kind++)
        ok = add_kind(&(struct pass){catalog, sources, kind, error});
    if (ok)
        return catalog;
    catalog_free(catalog);
    return NULL; // NOLINT(clang-analyzer-unix.Malloc): its only holder has just freed it.
}

struct catalog *catalog_load(const char *const *folders, struct error *error)
{
    return catalog_gather(&(struct catalog_sources){.folders = folders}, error);
}
